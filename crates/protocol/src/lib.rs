//! The types that every part of Crewline shares: names, ids, error codes, the table of operations
//! and the wake envelope.
//!
//! Nothing here does I/O. Start at [`ops`].

mod address;
mod call;
mod client;
mod config;
mod duration;
pub mod envelope;
mod error;
pub mod http;
mod id;
pub mod limits;
pub mod mcp;
mod name;
mod open_id;
pub mod openapi;
pub mod ops;
mod origin;
pub mod pairing;
mod schema;
pub mod setting;
mod wake;
mod words;

pub use address::{Address, AgentAddress};
pub use call::{Acting, Answer, Call, Folder, HandedEvents, Handover, Link, PendingAnswer, Who};
pub use client::{Catalog, ClientId, ClientProfile};
pub use config::{Config, Layer, PaneSettings, Setting, Source};
pub use duration::parse_duration;
pub use error::{Class, Code, Error, Result};
pub use id::{
    AgentId, ApprovalId, ChannelId, DeviceId, LandingId, MessageId, OwnerId, TaskId, TeamId, WakeId,
};
pub use name::{Body, Name, first_words, short_text};
pub use origin::Origin;
#[doc(hidden)]
pub use schemars;
pub use setting::{Key, Kind};
pub use wake::{
    Carries, Route, Wake, WakeContent, is_display_control, is_safe_to_inline, starts_with_frame_tag,
};
pub use words::choice;
