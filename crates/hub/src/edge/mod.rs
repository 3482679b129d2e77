//! x

pub mod http;
pub mod mcp;
pub mod shutdown;
pub mod stations;
