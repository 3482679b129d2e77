//! The three types of value that the store uses, and conversions to and from Rust types.

use crewline_protocol::ops::{
    AlertKind, ApprovalStatus, FailureCause, Halt, Mode, Presence, ReportKind, Scope, TaskStatus,
};
use crewline_protocol::{
    AgentId, ApprovalId, ChannelId, ClientId, DeviceId, LandingId, MessageId, Name, OwnerId, Route,
    TaskId, TeamId, WakeId,
};

use super::chain::Chain;
use super::{AgentKind, Ending, Naming, Purpose, RunnerKind, Stage};

#[derive(Debug, Clone, Copy)]
pub enum Value<'a> {
    Null,
    Integer(i64),
    Text(&'a str),
    Blob(&'a [u8]),
}

#[derive(Debug, Clone)]
pub enum Owned {
    Null,
    Integer(i64),
    Text(String),
    Blob(Vec<u8>),
}

impl From<Value<'_>> for Owned {
    fn from(value: Value<'_>) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Integer(number) => Self::Integer(number),
            Value::Text(text) => Self::Text(text.to_owned()),
            Value::Blob(bytes) => Self::Blob(bytes.to_owned()),
        }
    }
}

impl ToValue for Owned {
    fn to_value(&self) -> Value<'_> {
        match self {
            Self::Null => Value::Null,
            Self::Integer(number) => Value::Integer(*number),
            Self::Text(text) => Value::Text(text),
            Self::Blob(bytes) => Value::Blob(bytes),
        }
    }
}

pub trait ToValue {
    fn to_value(&self) -> Value<'_>;
}

pub trait FromValue: Sized {
    /// Converts a stored value. Returns `None` if the value is not valid for this type.
    fn from_value(value: Value<'_>) -> Option<Self>;
}

impl<T: ToValue + ?Sized> ToValue for &T {
    fn to_value(&self) -> Value<'_> {
        (**self).to_value()
    }
}

impl<T: ToValue> ToValue for Option<T> {
    fn to_value(&self) -> Value<'_> {
        self.as_ref().map_or(Value::Null, T::to_value)
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: Value<'_>) -> Option<Self> {
        match value {
            Value::Null => Some(None),
            value => T::from_value(value).map(Some),
        }
    }
}

impl ToValue for str {
    fn to_value(&self) -> Value<'_> {
        Value::Text(self)
    }
}

impl ToValue for [u8] {
    fn to_value(&self) -> Value<'_> {
        Value::Blob(self)
    }
}

/// `stored_as!(Kind, |self| inner, |inner| Option<Self>: types…)`
macro_rules! stored_as {
    ($kind:ident, |$this:ident| $to:expr, |$inner:ident| $from:expr; $($type:ty),*) => {$(
        impl ToValue for $type {
            fn to_value(&self) -> Value<'_> {
                let $this = self;
                Value::$kind($to)
            }
        }

        impl FromValue for $type {
            fn from_value(value: Value<'_>) -> Option<Self> {
                match value {
                    Value::$kind($inner) => $from,
                    _ => None,
                }
            }
        }
    )*};
}

stored_as!(Integer, |it| *it, |number| Some(number); i64);
stored_as!(Integer, |it| i64::from(*it), |number| Some(number != 0); bool);
stored_as!(Integer, |it| it.0, |number| Some(Self(number));
    AgentId, ApprovalId, ChannelId, DeviceId, LandingId, MessageId, OwnerId, TaskId, TeamId, WakeId);
stored_as!(Integer, |it| it.to_number(), |number| Self::from_number(number); Chain);
stored_as!(Blob, |it| it, |bytes| Some(bytes.to_vec()); Vec<u8>);
stored_as!(Text, |it| it, |text| Some(text.to_owned()); String);
stored_as!(Text, |it| it.as_str(), |text| Self::parse(text).ok(); Name);
stored_as!(Text, |it| it.as_str(), |word| Self::from_word(word);
    AgentKind, AlertKind, ClientId, Ending, Naming, Presence, Purpose, ReportKind, Route, Stage,
    TaskStatus, FailureCause, Halt, Mode, RunnerKind, Scope, ApprovalStatus);
