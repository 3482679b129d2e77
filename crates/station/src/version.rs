//! Comparing versions, Crewline's and its clients'.

use semver::Version;

/// What is no version is older than any.
pub fn is_newer(one: &str, other: &str) -> bool {
    Version::parse(one).ok() > Version::parse(other).ok()
}
