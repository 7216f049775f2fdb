// Hash maps, a channel, a mutex, clocks and a child, for --deterministic.
use std::collections::HashMap;
use std::process::Command;
use std::sync::{mpsc, Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

fn main() {
    let rounds: u64 = std::env::args().nth(1).map_or(2000, |text| text.parse().unwrap());
    let started = Instant::now();
    let (sender, receiver) = mpsc::sync_channel(64);
    let order = Arc::new(Mutex::new(0u64));
    for worker in 0..4 {
        let (sender, order) = (sender.clone(), order.clone());
        thread::spawn(move || {
            for i in 0..rounds {
                sender.send(format!("{worker} {i}")).unwrap();
                let mut order = order.lock().unwrap();
                *order = order.wrapping_mul(31).wrapping_add(worker);
            }
        });
    }
    drop(sender);
    let mut lengths = HashMap::new();
    while let Ok(text) = receiver.recv_timeout(Duration::from_secs(60)) {
        lengths.insert(text.clone(), text.len());
    }
    let mut entries: Vec<_> = lengths.iter().collect();
    entries.sort();
    thread::sleep(Duration::from_millis(2));
    let child = Command::new("/bin/echo").arg(std::process::id().to_string()).output().unwrap();
    println!("{} {} {:?}", entries.len(), order.lock().unwrap(), child.stdout);
    println!("{:?} {:?} {:?}", started.elapsed(), SystemTime::now(), thread::available_parallelism());
}
