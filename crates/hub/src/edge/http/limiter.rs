//! Rate limits: one per token, and one per address for requests without a valid token.
//!
//! The counters are in memory, so each replica has its own, and losing them is harmless.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::net::{IpAddr, Ipv6Addr};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crewline_protocol::{Code, Error, Result};

use crate::lock;

/// Requests per minute from one address with no token or a wrong one.
const UNAUTHENTICATED_LIMIT: u32 = 120;
const MINUTE: Duration = Duration::from_secs(60);
/// How long a valid token is remembered. A running station calls more often than this.
const ENTRY_TTL: Duration = Duration::from_secs(600);
/// The table size at which all entries are dropped, which only loosens the limits for a minute.
const MAX_ENTRIES: usize = 200_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Token(u64),
    Address(IpAddr),
}

pub struct Limiter {
    token_limit: u32,
    hasher: RandomState,
    /// When each key will have its full allowance for a minute again.
    refilled_at: Mutex<HashMap<Key, Instant>>,
}

impl Limiter {
    pub fn new(token_limit: u32) -> Self {
        Self { token_limit, hasher: RandomState::new(), refilled_at: Mutex::default() }
    }

    /// Admits or refuses a request. A token that is known to be valid is never refused because of
    /// other traffic from its address.
    pub fn admit(&self, token: Option<&str>, address: IpAddr, now: Instant) -> Result<()> {
        let mut refilled_at = lock(&self.refilled_at);
        let known = token.map(|token| self.key(token)).filter(|key| refilled_at.contains_key(key));
        let (key, max, whose) = match known {
            Some(key) => (key, self.token_limit, "a token"),
            None => (network(address), UNAUTHENTICATED_LIMIT, "an address with no valid token"),
        };
        let next = refilled_at.get(&key).map_or(now, |at| now.max(*at)) + MINUTE / max;
        if next > now + MINUTE {
            let cause = format!("{whose} may make {max} requests a minute");
            return Err(Error::new(Code::RateLimited, cause));
        }
        // A new token counts against its address only once it turns out to be wrong.
        if known.is_some() || token.is_none() {
            insert(&mut refilled_at, key, next, now);
        }
        Ok(())
    }

    pub fn record_result(&self, token: &str, address: IpAddr, is_valid: bool, now: Instant) {
        let (mut refilled_at, key) = (lock(&self.refilled_at), self.key(token));
        if !refilled_at.contains_key(&key) {
            let (key, max) = if is_valid {
                (key, self.token_limit)
            } else {
                (network(address), UNAUTHENTICATED_LIMIT)
            };
            let next = refilled_at.get(&key).map_or(now, |at| now.max(*at)) + MINUTE / max;
            insert(&mut refilled_at, key, next, now);
        }
    }

    fn key(&self, token: &str) -> Key {
        Key::Token(self.hasher.hash_one(token))
    }
}

/// Inserts an entry. Old entries are cleared only when the table would grow, so the cleanup costs
/// no more than growing does.
fn insert(refilled_at: &mut HashMap<Key, Instant>, key: Key, at: Instant, now: Instant) {
    if refilled_at.len() == refilled_at.capacity() && !refilled_at.contains_key(&key) {
        let is_too_large = refilled_at.len() >= MAX_ENTRIES;
        refilled_at.retain(|_, at| *at + ENTRY_TTL > now && !is_too_large);
        refilled_at.reserve(refilled_at.len());
    }
    refilled_at.insert(key, at);
}

/// Returns the key for an address. IPv6 is keyed by /64, since one user controls a whole /64.
fn network(address: IpAddr) -> Key {
    Key::Address(match address {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const HERE: IpAddr = IpAddr::V4(std::net::Ipv4Addr::new(192, 0, 2, 1));

    /// Returns how many of 1,000 simultaneous requests are admitted.
    fn admitted(
        limiter: &Limiter,
        token: impl Fn(u32) -> String,
        is_valid: bool,
        now: Instant,
    ) -> usize {
        let admits = |token: &String| limiter.admit(Some(token), HERE, now).is_ok();
        (0..1000)
            .map(token)
            .filter(admits)
            .map(|it| limiter.record_result(&it, HERE, is_valid, now))
            .count()
    }

    #[test]
    fn token_allowance_refills() {
        let (limiter, now) = (Limiter::new(60), Instant::now());
        assert_eq!(admitted(&limiter, |_| "a".into(), true, now), 60);
        assert_eq!(admitted(&limiter, |_| "b".into(), true, now), 60);
        assert_eq!(admitted(&limiter, |_| "a".into(), true, now + Duration::from_secs(5)), 5);
    }

    #[test]
    fn wrong_tokens_limit_address_but_not_valid_tokens() {
        let (limiter, now) = (Limiter::new(6000), Instant::now());
        limiter.record_result("good", HERE, true, now);
        assert_eq!(admitted(&limiter, |guess| guess.to_string(), false, now), 120);
        assert!(limiter.admit(None, HERE, now).is_err());
        assert!(limiter.admit(Some("good"), HERE, now).is_ok());
        assert!(limiter.admit(None, [192, 0, 2, 2].into(), now).is_ok());
    }
}
