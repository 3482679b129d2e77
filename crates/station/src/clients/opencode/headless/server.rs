//! The HTTP server that `opencode acp` always opens beside its standard input.
//!
//! It provides what ACP lacks: the user's resolved rules, a session's own rules, and a turn's total
//! usage.

use std::net::{Ipv4Addr, TcpListener};

use crewline_protocol::{Code, Error, Result, first_words};
use reqwest::{Method, StatusCode};
use serde_json::Value;

use super::super::Flavor;
use crate::client::headless::adapter::Command;

pub struct OpencodeServer {
    flavor: &'static Flavor,
    http: reqwest::Client,
    port: u16,
    password: String,
}

impl OpencodeServer {
    /// Chooses a port and a password, and adds them to `command`. Without a password, any user of
    /// the machine could run commands.
    pub fn for_command(flavor: &'static Flavor, command: &mut Command) -> Result<Self> {
        let free = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|it| it.local_addr());
        let (port, password) =
            (free.map_err(Error::internal)?.port(), uuid::Uuid::new_v4().to_string());
        command
            .args(["--hostname=127.0.0.1", "--no-mdns", &format!("--port={port}")])
            .var(&flavor.var("SERVER_USERNAME"), flavor.name())
            .var(&flavor.var("SERVER_PASSWORD"), &password);
        // The server is plain HTTP, but reqwest still requires a TLS configuration.
        let tls =
            crate::link::tls::config(rustls::RootCertStore::empty()).map_err(Error::internal)?;
        let http = reqwest::Client::builder().tls_backend_preconfigured(tls).no_proxy().build();
        Ok(Self { flavor, http: http.map_err(Error::internal)?, port, password })
    }

    /// Sends a GET request. Returns null for a 404 response.
    pub async fn get(&self, path: &str) -> Result<Value> {
        self.send(Method::GET, path, None).await
    }

    pub async fn send(&self, method: Method, path: &str, body: Option<Value>) -> Result<Value> {
        let failed = |cause: &dyn std::fmt::Display| {
            Error::new(
                Code::ClientFailed,
                format!("{} did not answer {path}: {cause}", self.flavor.profile.title),
            )
        };
        let mut request =
            self.http.request(method, format!("http://127.0.0.1:{}{path}", self.port));
        if let Some(body) = body {
            request = request.header("content-type", "application/json").body(body.to_string());
        }
        let response = request.basic_auth(self.flavor.name(), Some(&self.password)).send().await;
        let response = response.map_err(|cause| failed(&cause))?;
        let status = response.status();
        let body = response.text().await.map_err(|cause| failed(&cause))?;
        match status {
            StatusCode::NOT_FOUND => Ok(Value::Null),
            _ if status.is_success() => serde_json::from_str(&body).map_err(|cause| failed(&cause)),
            _ => Err(failed(&first_words(&body, 300))),
        }
    }
}
