// Uses of the standard library that print what they compute. differential_rust.py adds a `main`.
#![allow(dead_code, unused_variables, unused_parens)]
use std::cell::RefCell;
use std::collections::{BTreeMap, BinaryHeap, HashMap, VecDeque};
use std::hint::black_box;
use std::panic;
use std::rc::Rc;
use std::sync::{mpsc, Arc, Mutex};

fn numbers(seed: u64, count: usize, mix: impl Fn(u64, u64) -> u64) -> Vec<u64> {
    let mut state = black_box(seed);
    let mut next = || {
        state = state.wrapping_mul(0x2545_f491_4f6c_dd1d).wrapping_add(99);
        state.rotate_left(23)
    };
    (0..black_box(count)).map(|_| mix(next(), next()) ^ (next() & 63)).collect()
}

fn sorting(values: &[u64]) {
    let (mut stable, mut unstable) = (values.to_vec(), values.to_vec());
    stable.sort_by_key(|value| value % 13);
    unstable.sort_unstable();
    unstable.dedup();
    println!("{stable:x?} {unstable:?} {:?}", unstable.binary_search(&values[3]));
}

fn trees(values: &[u64]) {
    let (mut tree, mut counts) = (BTreeMap::new(), HashMap::new());
    for (at, value) in values.iter().enumerate() {
        tree.entry(value % 97).or_insert_with(Vec::new).push(at);
        tree.remove(&(value % 89));
        *counts.entry(value % 7).or_insert(0u8) += 1;
    }
    let upper = tree.split_off(&50);
    println!("{tree:#?} {upper:?} {:?}", counts.into_iter().collect::<BTreeMap<_, _>>());
}

fn queues(values: &[u64]) {
    let (mut ring, mut heap) = (VecDeque::new(), BinaryHeap::new());
    for &value in values {
        match value % 4 {
            0 => ring.push_front(value),
            1 => heap.extend(ring.pop_back()),
            2 => ring.insert(ring.len() / 2, value),
            _ => ring.push_back(heap.pop().unwrap_or(value)),
        }
    }
    println!("{:?} {:?}", ring.make_contiguous(), heap.into_sorted_vec());
}

fn text(values: &[u64]) {
    let line: String = values.iter().filter_map(|v| char::from_u32((v % 700) as u32)).collect();
    let bytes: Vec<u8> = values.iter().map(|&v| v as u8).collect();
    let words: Vec<_> = line.split(char::is_numeric).map(str::to_uppercase).collect();
    println!("{words:?} {:?} {:?}", line.replace("a", "åb"), String::from_utf8_lossy(&bytes));
    println!("{:>+30} {:?}", values[0] as i64, values[1].to_string().parse::<i32>());
}

fn reals(values: &[u64]) {
    for pair in values.chunks_exact(2) {
        let ratio = pair[0] as i64 as f64 / (pair[1] as f64 + 0.5);
        let again: f32 = format!("{ratio:e}").parse().unwrap();
        println!("{ratio} {again:.9} {} {}", ratio.abs().sqrt(), (ratio * 1e3) as i16);
    }
}

struct Noted(u64, Rc<RefCell<Vec<u64>>>);

impl Drop for Noted {
    fn drop(&mut self) {
        self.1.borrow_mut().push(self.0);
    }
}

fn objects(values: &[u64]) {
    let dropped = Rc::new(RefCell::new(Vec::new()));
    let step = |&value: &u64| -> Box<dyn Fn(u64) -> u64> {
        let noted = Noted(value, dropped.clone());
        match value % 3 {
            0 => Box::new(move |x| x ^ value),
            1 => Box::new(move |x| x.wrapping_add(black_box(&noted).0)),
            _ => Box::new(u64::reverse_bits),
        }
    };
    let steps: Vec<_> = values.iter().map(step).collect();
    println!("{} {:?}", steps.into_iter().rev().fold(1, |x, step| step(x)), dropped.borrow());
}

fn slices(values: &[u64]) {
    let mut bytes: Vec<u8> = values.iter().flat_map(|value| value.to_be_bytes()).collect();
    bytes.rotate_left(values[0] as usize % 64);
    bytes.copy_within(3..40, values[1] as usize % 9);
    bytes.retain(|byte| byte % 5 != 0);
    let sums: Vec<u32> = bytes.windows(4).map(|w| w.iter().map(|&b| u32::from(b)).sum()).collect();
    println!("{sums:?} {:?}", bytes.iter().rposition(u8::is_ascii_digit));
}

fn threads(values: &[u64]) {
    let (total, (sender, receiver)) = (Arc::new(Mutex::new(0u128)), mpsc::channel());
    for part in values.chunks(values.len() / 3) {
        let (part, total, sender) = (part.to_vec(), total.clone(), sender.clone());
        std::thread::spawn(move || {
            for value in part {
                *total.lock().unwrap() += u128::from(value);
                sender.send(value).unwrap();
            }
        });
    }
    drop(sender);
    println!("{} {}", receiver.iter().fold(0, |x, value| x ^ value), total.lock().unwrap());
}

fn unwinding(values: &[u64]) {
    panic::set_hook(Box::new(|info| println!("{info}")));
    let dropped = Rc::new(RefCell::new(Vec::new()));
    for &value in values {
        let result = panic::catch_unwind(panic::AssertUnwindSafe(|| {
            let _outer = Noted(value, dropped.clone());
            let picked = values[value as usize % 256];
            let _inner = vec![Noted(picked, dropped.clone()), Noted(1, dropped.clone())];
            (picked as u8 + value as u8) / (value % 3) as u8
        }));
        println!("{:?}", result.ok());
    }
    println!("{:?}", dropped.borrow());
}
