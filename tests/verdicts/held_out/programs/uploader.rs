// Three producers fill a bounded channel, whose consumer pauses after every chunk.
use std::sync::mpsc::sync_channel;
use std::thread;
use std::time::Duration;

#[inline(never)]
fn encode_chunk(seed: u64) -> u64 {
    (0..1_500_000).fold(seed, |state, i| (state ^ i).wrapping_mul(31).rotate_left(7))
}

#[inline(never)]
fn respect_quota(sent: &mut u64, chunk: u64) {
    thread::sleep(Duration::from_millis(20));
    *sent ^= chunk;
}

fn main() {
    let (sender, receiver) = sync_channel(2);
    let consumer = thread::spawn(move || {
        let mut sent = 0;
        for chunk in receiver {
            respect_quota(&mut sent, chunk);
        }
        sent
    });
    for producer in 0..3 {
        let sender = sender.clone();
        thread::spawn(move || {
            for chunk in 0..32 {
                sender.send(encode_chunk(producer * 100 + chunk)).unwrap();
            }
        });
    }
    drop(sender);
    println!("{}", consumer.join().unwrap());
}
