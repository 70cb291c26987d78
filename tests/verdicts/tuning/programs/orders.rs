//! Four threads hold one mutex during the slow part of each order.
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

/// A macro, so that its user is the innermost frame.
macro_rules! burn {
    ($value:ident, $micros:expr) => {
        let start = Instant::now();
        while start.elapsed() < Duration::from_micros($micros) {
            let mut round = 0;
            while round < 30_000 {
                $value ^= ($value << 7) ^ ($value >> 9) ^ round;
                round += 1;
            }
        }
    };
}

#[inline(never)]
fn check_order(mut order: u64) -> u64 {
    burn!(order, 1000);
    order
}

#[inline(never)]
fn rebalance_book(mut book: u64) -> u64 {
    burn!(book, 4000);
    book
}

fn main() {
    let book = Arc::new(Mutex::new(1));
    let mut workers = Vec::new();
    for _ in 0..4 {
        let book = Arc::clone(&book);
        workers.push(thread::spawn(move || {
            for order in 0..110 {
                let checked = check_order(order);
                let mut held = book.lock().unwrap();
                *held = rebalance_book(*held ^ checked);
            }
        }));
    }
    for worker in workers {
        worker.join().unwrap();
    }
    println!("{}", book.lock().unwrap());
}
