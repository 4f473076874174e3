#![allow(dead_code)]

fn main() {
    // A file that is missing makes Cargo run this every time.
    println!("cargo:rerun-if-changed=missing");
    println!("cargo:warning=jobs: {}", std::env::var("NUM_JOBS").unwrap());
    for (name, value) in std::env::vars() {
        eprintln!("{name}={value}");
    }
}
