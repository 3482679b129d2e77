//! Chains of messages, which the loop guard measures.
//!
//! A chain starts when a person or a script acts, and each message that a model sends adds a hop.
//! An agent follows the newest chain that it has read from. So one prompt in one window restarts
//! the count for every agent that the resulting mail reaches.

use super::clock::{Millis, SECOND};

const HOP_BITS: u32 = 30;
const MAX_HOPS: i64 = (1 << HOP_BITS) - 1;

/// Which chain a message is in, and how many hops along.
///
/// Values are ordered by their fields, in order. The default is for a message that is in no chain,
/// and sorts first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Chain {
    /// When the chain started, in seconds since 1970.
    started_at: u32,
    pub hops: i64,
    /// The agents' own owner started the chain, not a script or another owner.
    pub by_owner: bool,
}

impl Chain {
    /// Starts a new chain that sorts after this one, even if the clock has been set back.
    pub fn restarted(self, now: Millis, by_owner: bool) -> Self {
        let now = u32::try_from(now / SECOND).unwrap_or_default();
        Self { started_at: now.max(self.started_at.saturating_add(1)), hops: 0, by_owner }
    }

    pub fn next_hop(self) -> Self {
        Self { hops: MAX_HOPS.min(self.hops + 1), ..self }
    }

    pub fn started_after(self, other: Self) -> bool {
        self.started_at > other.started_at
    }

    /// Packs the chain into a number with the same ordering, so that SQL can compare chains.
    pub fn to_number(self) -> i64 {
        (i64::from(self.started_at) << HOP_BITS | self.hops) << 1 | i64::from(self.by_owner)
    }

    pub fn from_number(number: i64) -> Option<Self> {
        let started_at = u32::try_from(number >> (HOP_BITS + 1)).ok()?;
        Some(Self { started_at, hops: number >> 1 & MAX_HOPS, by_owner: number & 1 == 1 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packed_chain_round_trips_and_keeps_order() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut any = || Chain {
            started_at: random.choice([0, 1, u32::MAX]).unwrap(),
            hops: random.choice([0, 1, 2, MAX_HOPS]).unwrap(),
            by_owner: random.bool(),
        };
        for _ in 0..500 {
            let (one, other) = (any(), any());
            assert_eq!(Chain::from_number(one.to_number()), Some(one));
            assert_eq!(one.to_number().cmp(&other.to_number()), one.cmp(&other));
        }
    }
}
