//! All that differs between operating systems. Each has one module, with the same items.

#[cfg(target_os = "linux")]
mod linux;
// Linux's tests compile it too, and hold its reading of `ps` against `/proc`.
#[cfg(any(test, not(target_os = "linux")))]
#[cfg_attr(target_os = "linux", expect(dead_code, reason = "only part of it can run here"))]
pub(crate) mod macos;

#[cfg(target_os = "linux")]
pub use self::linux::*;
#[cfg(not(target_os = "linux"))]
pub use self::macos::*;
