//! Authentication and authorization: owners, tokens, devices, browsers and the audit log.

pub mod audit;
pub mod browsers;
pub mod devices;
pub mod foreign;
pub mod mcp_callers;
pub mod owners;
pub mod pairing;
pub mod tokens;
