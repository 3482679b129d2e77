//! What a client's headless adapter is built from: the [`Adapter`](adapter::Adapter) itself, the
//! connection to a running client, JSON-RPC and ACP over that, and the turn's environment.

pub mod acp;
pub mod adapter;
pub mod approvals;
pub mod archive;
mod binding;
pub mod connection;
pub mod environment;
pub mod lines;
pub mod relay;
pub mod rpc;
pub mod sandboxed;
pub mod turn_log;
pub mod variables;

pub use self::binding::Binding;
pub use self::environment::{Inherited, own_vars};
