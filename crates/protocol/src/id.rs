//! Ids: integers in the store, and short opaque strings everywhere else.

use std::borrow::Cow;
use std::fmt;
use std::ops::RangeInclusive;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Base 32 without the letters that are mistaken for digits.
const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";

fn encode(prefix: char, number: i64) -> String {
    let number = number.unsigned_abs();
    let digits = (u64::BITS - number.leading_zeros()).div_ceil(5).max(1);
    let digit = |place: u32| char::from(ALPHABET[(number >> (5 * place) & 31) as usize]);
    std::iter::once(prefix).chain((0..digits).rev().map(digit)).collect()
}

fn decode(prefix: char, text: &str) -> Option<i64> {
    let digits = text.trim().strip_prefix(prefix).filter(|digits| !digits.is_empty())?;
    digits.bytes().try_fold(0_i64, |number, byte| {
        let digit = ALPHABET.iter().position(|&known| known == byte)?;
        number.checked_mul(32)?.checked_add(digit as i64)
    })
}

/// The fewest digits that a shortened id may have.
const MIN_PREFIX_DIGITS: usize = 4;

/// Returns the ranges of the longer ids that start with `text`, which is a letter and some digits.
fn ids_starting_with(prefix: char, text: &str) -> Vec<RangeInclusive<i64>> {
    let start = decode(prefix, text).filter(|it| encode(prefix, *it).len() > MIN_PREFIX_DIGITS);
    let longer = |range: &RangeInclusive<i64>| {
        Some(range.start().checked_mul(32)?..=range.end().checked_mul(32)? + 31)
    };
    std::iter::successors(start.map(|it| it..=it), longer).skip(1).collect()
}

macro_rules! ids {
    ($($name:ident $prefix:literal;)*) => {$(
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub i64);

        impl $name {
            pub fn parse(text: &str) -> Option<Self> {
                decode($prefix, text).map(Self)
            }

            /// The ranges of the ids that `text` is the start of.
            pub fn starting_with(text: &str) -> Vec<RangeInclusive<i64>> {
                ids_starting_with($prefix, text)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&encode($prefix, self.0))
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({ "type": "string", "description": "An opaque id." })
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let text = String::deserialize(deserializer)?;
                Self::parse(&text).ok_or_else(|| de::Error::custom("not a valid id"))
            }
        }
    )*};
}

ids! {
    AgentId 'a';
    ApprovalId 'p';
    ChannelId 'c';
    DeviceId 'd';
    LandingId 'g';
    MessageId 'm';
    OwnerId 'o';
    TaskId 'k';
    TeamId 't';
    WakeId 'w';
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_round_trip_through_text() {
        for number in [0, 1, 31, 32, 1 << 45, i64::MAX] {
            assert_eq!(MessageId::parse(&MessageId(number).to_string()), Some(MessageId(number)));
        }
    }

    #[test]
    fn prefix_covers_exactly_the_ids_that_start_with_it() {
        let covers = |prefix, id| {
            let id = MessageId::parse(id).unwrap().0;
            MessageId::starting_with(prefix).iter().any(|range| range.contains(&id))
        };
        assert!(["mx1a20", "mx1a2zzzzz", "mx1a2000000"].iter().all(|id| covers("mx1a2", id)));
        assert!(!["mx1a2", "mx1a30", "mx1a1zzzzz"].iter().any(|id| covers("mx1a2", id)));
        assert!(!covers("mx1a", "mx1a20") && !covers("m000x", "mx1a20"));
    }

    #[test]
    fn invalid_ids_are_rejected() {
        for text in ["", "m", "a12", "mü", "m-1", "mzzzzzzzzzzzzzzzzzzzz"] {
            assert_eq!(MessageId::parse(text), None, "{text}");
        }
    }
}
