//! Reused buffers for large frames. Fresh ones cost a page fault for every 4 KiB.

use std::mem;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use bytes::Bytes;

use crate::runtime::{lock, now};

/// The allocator reuses smaller buffers by itself.
const MIN_POOLED_BYTES: usize = 64 * 1024;
const MAX_IDLE_BYTES: usize = 12 * 1024 * 1024;
/// Otherwise each burst of a new size would leave its buffer behind for good.
const MAX_IDLE_TIME: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct BufferPool {
    /// The most recently used is last, as it is the likeliest to be in the CPU's cache.
    idle: Mutex<Vec<Idle>>,
}

struct Idle {
    buffer: Vec<u8>,
    since: Instant,
}

impl BufferPool {
    /// An empty buffer with room for `len` bytes, and not much more: a frame pins all of it.
    pub(super) fn take(&self, len: usize) -> Vec<u8> {
        let mut idle = lock(&self.idle);
        // Small frames do this too, as they are all that a quiet client gets.
        while idle.first().is_some_and(|oldest| now() > oldest.since + MAX_IDLE_TIME) {
            idle.remove(0);
        }
        if len < MIN_POOLED_BYTES {
            return Vec::with_capacity(len);
        }
        match idle.iter().rposition(|idle| (len..len + len / 2).contains(&idle.buffer.capacity())) {
            Some(index) => idle.remove(index).buffer,
            // Rounding up lets the next frame of about this size fit.
            None => Vec::with_capacity(len.next_multiple_of(len.next_power_of_two() / 16)),
        }
    }

    /// The buffer comes back when the last slice of it is dropped.
    pub(super) fn freeze(self: &Arc<Self>, buffer: Vec<u8>) -> Bytes {
        if buffer.capacity() < MIN_POOLED_BYTES {
            return buffer.into();
        }
        Bytes::from_owner(Loan { buffer, pool: Arc::downgrade(self) })
    }

    fn put_back(&self, mut buffer: Vec<u8>) {
        buffer.clear();
        let mut idle = lock(&self.idle);
        idle.push(Idle { buffer, since: now() });
        while idle.iter().map(|idle| idle.buffer.capacity()).sum::<usize>() > MAX_IDLE_BYTES {
            idle.remove(0);
        }
    }
}

struct Loan {
    buffer: Vec<u8>,
    pool: Weak<BufferPool>,
}

impl AsRef<[u8]> for Loan {
    fn as_ref(&self) -> &[u8] {
        &self.buffer
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        if let Some(pool) = self.pool.upgrade() {
            pool.put_back(mem::take(&mut self.buffer));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_buffer_returns_with_its_last_slice() {
        let pool = Arc::new(BufferPool::default());
        let mut buffer = pool.take(1_000_000);
        buffer.resize(1_000_000, 7);
        let address = buffer.as_ptr();
        let slice = pool.freeze(buffer).slice(10..20);
        assert!(lock(&pool.idle).is_empty());
        drop(slice);
        assert!(pool.take(100_000).capacity() < 150_000, "a small frame pins no large buffer");
        let reused = pool.take(1_040_000);
        assert_eq!(reused.as_ptr(), address);
    }

    #[test]
    fn idle_memory_is_bounded() {
        let pool = BufferPool::default();
        (0..100).for_each(|_| pool.put_back(Vec::with_capacity(1 << 20)));
        assert_eq!(lock(&pool.idle).len(), MAX_IDLE_BYTES >> 20);
    }

    #[tokio::test(start_paused = true)]
    async fn the_buffers_of_past_bursts_are_freed_and_one_in_use_is_kept() {
        let pool = BufferPool::default();
        let capacities = || Vec::from_iter(lock(&pool.idle).iter().map(|i| i.buffer.capacity()));
        [1 << 17, 1 << 18, 1 << 20].into_iter().for_each(|len| pool.put_back(pool.take(len)));
        for _ in 0..3 {
            tokio::time::advance(MAX_IDLE_TIME / 2).await;
            pool.put_back(pool.take(1 << 18));
        }
        assert_eq!(capacities(), [1 << 18]);

        tokio::time::advance(2 * MAX_IDLE_TIME).await;
        pool.take(100);
        assert!(capacities().is_empty());
    }
}
