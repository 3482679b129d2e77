//! Everything that differs between operating systems. Each has one module, with the same items.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
// This parser is pure, so it is tested on Linux too.
#[cfg(any(test, target_os = "macos"))]
mod procargs;

#[cfg(target_os = "linux")]
pub use self::linux::*;
#[cfg(target_os = "macos")]
pub use self::macos::*;
