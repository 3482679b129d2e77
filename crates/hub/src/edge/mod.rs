//! The hub's network interfaces: HTTP, MCP and calls from remote stations.

pub mod http;
mod manual;
pub mod mcp;
pub mod shutdown;
pub mod stations;
