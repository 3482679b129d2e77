//! The operating system: processes, terminals and private files.

pub mod files;
pub mod platform;
pub mod process;
pub mod version;
