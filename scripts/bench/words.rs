// A workload in Rust: two threads that format, hash, sort and allocate.
use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

fn churn(seed: usize) -> usize {
    let mut words: Vec<String> = (0..20_000).map(|i| format!("word{}", (i * 7919 + seed) % 5003)).collect();
    words.sort();
    let mut counts = HashMap::new();
    for word in words {
        *counts.entry(word).or_insert(0) += 1;
    }
    counts.into_iter().collect::<BTreeMap<String, usize>>().len()
}

fn work() -> usize {
    let start = Instant::now();
    (0..).take_while(|_| start.elapsed().as_secs() < 2).map(churn).sum()
}

fn main() {
    let other = std::thread::spawn(work);
    println!("{}", work() + other.join().unwrap());
}
