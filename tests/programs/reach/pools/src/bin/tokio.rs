fn main() {
    let _runtime = tokio::runtime::Runtime::new().unwrap();
    let threads = std::fs::read_dir("/proc/self/task").unwrap().count();
    println!("[{}]", threads - 1);
}
