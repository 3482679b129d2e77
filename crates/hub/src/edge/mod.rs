//! The hub's network interfaces: HTTP, MCP and calls from remote stations.

pub mod http;
pub mod mcp;
pub mod shutdown;
pub mod stations;
