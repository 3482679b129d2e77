//! Rate limits: one for each token, and one for each address on what shows no good token.
//!
//! They are in memory, so each replica has its own, and losing them loses nothing.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::net::{IpAddr, Ipv6Addr};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crewline_protocol::{Code, Error, Result};

use crate::lock;

/// A minute's requests from one address with no token, or a wrong one.
const FOR_STRANGERS: u32 = 120;
const MINUTE: Duration = Duration::from_secs(60);
/// How long a token that has worked is known for one. Its station calls more often than this.
const MEMORY: Duration = Duration::from_secs(600);
/// Past it all is forgotten, which only makes the limits kinder for a minute.
const MAX_KEPT: usize = 200_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Token(u64),
    Address(IpAddr),
}

pub struct Limiter {
    for_a_token: u32,
    hasher: RandomState,
    /// When each will have its whole minute's allowance again.
    rested_at: Mutex<HashMap<Key, Instant>>,
}

impl Limiter {
    pub fn new(for_a_token: u32) -> Self {
        Self { for_a_token, hasher: RandomState::new(), rested_at: Mutex::default() }
    }

    /// A token that is known to be good is never refused for what others at its address do.
    pub fn admit(&self, token: Option<&str>, address: IpAddr, now: Instant) -> Result<()> {
        let mut rested_at = lock(&self.rested_at);
        let known = token.map(|token| self.key(token)).filter(|key| rested_at.contains_key(key));
        let (key, most, whose) = match known {
            Some(key) => (key, self.for_a_token, "a token"),
            None => (network(address), FOR_STRANGERS, "an address with no good token"),
        };
        let next = rested_at.get(&key).map_or(now, |at| now.max(*at)) + MINUTE / most;
        if next > now + MINUTE {
            let cause = format!("{whose} may make {most} requests a minute");
            return Err(Error::new(Code::RateLimited, cause));
        }
        // A new token counts against its address only once it turns out to be wrong.
        if known.is_some() || token.is_none() {
            keep(&mut rested_at, key, next, now);
        }
        Ok(())
    }

    pub fn judge(&self, token: &str, address: IpAddr, is_good: bool, now: Instant) {
        let (mut rested_at, key) = (lock(&self.rested_at), self.key(token));
        if !rested_at.contains_key(&key) {
            let (key, most) =
                if is_good { (key, self.for_a_token) } else { (network(address), FOR_STRANGERS) };
            let next = rested_at.get(&key).map_or(now, |at| now.max(*at)) + MINUTE / most;
            keep(&mut rested_at, key, next, now);
        }
    }

    fn key(&self, token: &str) -> Key {
        Key::Token(self.hasher.hash_one(token))
    }
}

/// It clears out old entries when the table would grow, so that costs no more than growing does.
fn keep(rested_at: &mut HashMap<Key, Instant>, key: Key, at: Instant, now: Instant) {
    if rested_at.len() == rested_at.capacity() && !rested_at.contains_key(&key) {
        let is_too_large = rested_at.len() >= MAX_KEPT;
        rested_at.retain(|_, at| *at + MEMORY > now && !is_too_large);
        rested_at.reserve(rested_at.len());
    }
    rested_at.insert(key, at);
}

/// Whoever has one IPv6 address has its whole /64.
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

    /// How many of 1,000 requests at one instant get through.
    fn admitted(
        limiter: &Limiter,
        token: impl Fn(u32) -> String,
        is_good: bool,
        now: Instant,
    ) -> usize {
        let admits = |token: &String| limiter.admit(Some(token), HERE, now).is_ok();
        (0..1000).map(token).filter(admits).map(|it| limiter.judge(&it, HERE, is_good, now)).count()
    }

    #[test]
    fn a_token_has_its_allowance_and_earns_it_back() {
        let (limiter, now) = (Limiter::new(60), Instant::now());
        assert_eq!(admitted(&limiter, |_| "a".into(), true, now), 60);
        assert_eq!(admitted(&limiter, |_| "b".into(), true, now), 60);
        assert_eq!(admitted(&limiter, |_| "a".into(), true, now + Duration::from_secs(5)), 5);
    }

    #[test]
    fn guessing_uses_up_an_address_and_not_its_good_tokens() {
        let (limiter, now) = (Limiter::new(6000), Instant::now());
        limiter.judge("good", HERE, true, now);
        assert_eq!(admitted(&limiter, |guess| guess.to_string(), false, now), 120);
        assert!(limiter.admit(None, HERE, now).is_err());
        assert!(limiter.admit(Some("good"), HERE, now).is_ok());
        assert!(limiter.admit(None, [192, 0, 2, 2].into(), now).is_ok());
    }
}
