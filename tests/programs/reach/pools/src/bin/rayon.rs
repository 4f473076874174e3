fn main() {
    println!("[{}]", rayon::current_num_threads());
}
