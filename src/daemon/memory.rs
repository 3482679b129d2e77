//! Giving freed memory back, which glibc does by itself only from the end of its heap.

/// Never returns. With nothing to give back, a round takes microseconds.
pub async fn keep_trim() {
    loop {
        tokio::time::sleep(std::time::Duration::from_secs(20)).await;
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        #[expect(unsafe_code, reason = "it takes no pointer, and is safe from any thread")]
        unsafe {
            libc::malloc_trim(0);
        }
    }
}
