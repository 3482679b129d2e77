//! A hub that is reached over HTTP.

use std::path::{Path, PathBuf};

use crewline_protocol::http::{MODEL_HEADER, STATION_PATH, is_loopback};
use crewline_protocol::ops::{OpName, Status, to_json};
use crewline_protocol::{Answer, Call, Code, Error, Result};
use crewline_station::home::{Home, Pairing};
use crewline_station::link::wire::Via;
use reqwest::header::CONTENT_TYPE;
use reqwest::{RequestBuilder, Response, StatusCode, Url};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::http::CONNECT_TIMEOUT;
use super::long_poll::LongPoll;
use super::{
    Client, Failure, Receipt, Reply, base_address, http_client, local, parse_url, root_cause,
};
use crate::daemon::LastRun;

pub struct Remote {
    url: Url,
    http: reqwest::Client,
    is_this_machine: bool,
}

impl Remote {
    pub fn new(text: &str, authority: Option<&Path>) -> Result<Self> {
        let url = parse_url(text).ok_or_else(|| {
            Error::new(Code::InvalidInput, "the hub's address is not an http:// or https:// URL")
                .hint("Give one such as https://crew.example.com or http://127.0.0.1:9100.")
        })?;
        let is_this_machine = is_loopback(url.host_str().unwrap_or_default());
        Ok(Self { http: http_client(&url, authority)?, url, is_this_machine })
    }

    pub fn of(pairing: &Pairing, home: &Home) -> Result<Self> {
        Self::new(&pairing.hub, Pairing::authority(home).as_deref())
    }

    /// Returns the certificate authority that `start` saved, if `text` is the address of the paired
    /// hub.
    pub fn saved_authority(text: &str, home: &Home) -> Option<PathBuf> {
        let (kept, pairing) = (Pairing::authority(home)?, Pairing::load(home).ok()??);
        (base_address(&parse_url(text)?) == base_address(&parse_url(&pairing.hub)?)).then_some(kept)
    }

    /// Fails unless the hub is on this machine or uses TLS, so that a new credential is never sent
    /// in the clear.
    pub fn require_tls_or_loopback(&self) -> Result<()> {
        if self.is_this_machine || self.url.scheme() == "https" {
            return Ok(());
        }
        Err(Error::new(
            Code::TlsRequired,
            format!("{} is on another machine, and has no TLS", self.origin()),
        ))
    }

    pub(super) async fn call(
        &self,
        client: &Client,
        op: OpName,
        input: &Value,
    ) -> Result<Reply, Failure> {
        let Some(token) = &client.context.token else {
            let error = Error::new(Code::Unauthorized, "a hub was given without a token");
            return Err(Failure::Refused(
                error.hint("Set CREWLINE_TOKEN; `crewline token NAME` on the hub makes one."),
            ));
        };
        let mut request =
            self.http.post(format!("{}/api/v1/{op}", self.address())).bearer_auth(token);
        if client.context.via == Via::Bridge {
            request = request.header(MODEL_HEADER, "1");
        }
        let response =
            request.header(CONTENT_TYPE, "application/json").body(input.to_string()).send().await;
        let response = match response {
            Ok(response) => response,
            Err(cause) if cause.is_connect() => {
                return Err(self.after_no_connection(client, &cause).await);
            }
            Err(cause) => return Err(Failure::CutOff(root_cause(&cause).to_string())),
        };
        let output = match self.read(response).await {
            Err(Failure::Refused(error)) if error.code == Code::UnknownOperation => {
                return Err(Failure::Refused(self.explain(error).await));
            }
            output => output?,
        };
        let has_mail = op == OpName::GetInbox && input["peek"] != true;
        Ok(Reply {
            output,
            receipt: if has_mail {
                Receipt::OverHttp(Box::new(client.clone()))
            } else {
                Receipt::NoneNeeded
            },
        })
    }

    /// Calls the hub with a device's credential or an owner's token. A long poll that a proxy times
    /// out is resumed, since that is not an outage. The station decides what else to retry.
    pub async fn call_as_station(&self, token: &str, mut call: Call) -> Result<Answer> {
        let mut poll = LongPoll::start(call.op, &call.input)?;
        let is_safe = !call.op.writes_mail(&call.input) || call.input["key"].is_string();
        loop {
            let wait = poll.next_attempt(&mut call.input);
            let request = (self.post(STATION_PATH).bearer_auth(token))
                .timeout(wait + super::TIMEOUT)
                .header(CONTENT_TYPE, "application/json")
                .body(to_json(&call).to_string());
            match self.send(request).await {
                Ok(answer) => return Ok(answer),
                Err(Failure::Proxy(_)) if is_safe && poll.could_have_timed_out() => {}
                Err(failure) => return Err(self.explain(self.error_of(failure)).await),
            }
        }
    }

    /// Replaces an error that a hub of another version would give with one that says so.
    async fn explain(&self, error: Error) -> Error {
        if !matches!(error.code, Code::UnknownOperation | Code::InvalidInput) {
            return error;
        }
        self.about().await.ok().and_then(|about| about.check_protocol().err()).unwrap_or(error)
    }

    pub(super) fn get(&self, path: &str) -> RequestBuilder {
        self.http.get(self.address() + path).timeout(super::TIMEOUT)
    }

    pub(super) fn post(&self, path: &str) -> RequestBuilder {
        self.http.post(self.address() + path).timeout(super::TIMEOUT)
    }

    /// Sends a request and returns the status and body, even for an error status.
    pub(super) async fn fetch(&self, request: RequestBuilder) -> Result<(StatusCode, Vec<u8>)> {
        let fetched = async {
            let response = request.send().await?;
            Ok((response.status(), response.bytes().await?.into()))
        };
        fetched
            .await
            .map_err(|cause: reqwest::Error| self.unreachable(&root_cause(&cause).to_string()))
    }

    pub(super) async fn exchange<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        self.send(request).await.map_err(|failure| self.error_of(failure))
    }

    async fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, Failure> {
        let response = request.send().await;
        self.read(response.map_err(|cause| Failure::CutOff(root_cause(&cause).to_string()))?).await
    }

    fn error_of(&self, failure: Failure) -> Error {
        match failure {
            // The caller would assume that these codes refer to its own daemon.
            Failure::Refused(error)
                if matches!(error.code, Code::DaemonStopped | Code::DaemonRestarting) =>
            {
                self.unreachable(&error.message)
            }
            Failure::Refused(error) => error,
            Failure::CutOff(cause) | Failure::Proxy(cause) => self.unreachable(&cause),
        }
    }

    async fn read<T: DeserializeOwned>(&self, response: Response) -> Result<T, Failure> {
        let status = response.status();
        let body = response
            .bytes()
            .await
            .map_err(|cause| Failure::CutOff(root_cause(&cause).to_string()))?;
        let not_a_hub = |_| match status {
            // A proxy cannot reach the hub, or has timed out a long poll.
            StatusCode::BAD_GATEWAY | StatusCode::GATEWAY_TIMEOUT => {
                Failure::Proxy(format!("its proxy answered {status}"))
            }
            _ => Failure::Refused(self.not_a_hub(status)),
        };
        if !status.is_success() {
            return Err(Failure::Refused(serde_json::from_slice(&body).map_err(not_a_hub)?));
        }
        serde_json::from_slice(&body).map_err(not_a_hub)
    }

    /// Handles a failure to connect. If the address is that of this home's daemon, starts the
    /// daemon. No other hub is ever started.
    async fn after_no_connection(&self, client: &Client, cause: &reqwest::Error) -> Failure {
        let errno = root_cause(cause).downcast_ref().and_then(rustix::io::Errno::from_io_error);
        let cause = root_cause(cause).to_string();
        if errno == Some(rustix::io::Errno::PERM) {
            return Failure::Refused(local::sandboxed());
        }
        if !client.is_own_daemon_down().await {
            return Failure::Refused(self.unreachable(&cause));
        }
        match client.local.connect_or_start().await {
            Ok(_) => Failure::CutOff(cause),
            Err(error) => Failure::Refused(error),
        }
    }

    pub fn is_daemon_of(&self, home: &Home) -> bool {
        // A paired home has no hub of its own.
        if home.pairing().exists() {
            return false;
        }
        let own_port = LastRun::load(home).and_then(|flags| flags.port(home)).ok();
        self.is_this_machine && own_port == self.port()
    }

    /// Returns the hub's status from `/health`, or `None` if the hub cannot be reached.
    pub async fn status(&self, home: String) -> Option<Status> {
        let request = self.get("/health").timeout(CONNECT_TIMEOUT);
        let health: Value =
            serde_json::from_slice(&request.send().await.ok()?.bytes().await.ok()?).ok()?;
        let version = health["version"].as_str()?.to_owned();
        Some(Status {
            running: true,
            pid: None,
            url: Some(self.origin()),
            version,
            home,
            ..Status::default()
        })
    }

    /// Returns the hub's URL, including any path prefix of a proxy, with no trailing slash.
    pub fn address(&self) -> String {
        base_address(&self.url)
    }

    pub(super) fn not_a_hub(&self, status: StatusCode) -> Error {
        self.unreachable(&format!("something else answered, with {status}"))
    }

    pub fn port(&self) -> Option<u16> {
        self.url.port_or_known_default()
    }

    pub fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    pub(super) fn unreachable(&self, cause: &str) -> Error {
        let error = Error::new(
            Code::HubUnreachable,
            format!("the hub at {} cannot be reached: {cause}", self.origin()),
        );
        if cause.contains("certificate") {
            error.hint(
                "Use a name that its certificate has. For a private authority, give --ca FILE or \
                 CREWLINE_CA.",
            )
        } else if self.is_this_machine {
            error
        } else {
            error.hint("Check its address, and that it runs. `crewline doctor` tries each step.")
        }
    }
}

pub(super) async fn acknowledge(client: &Client, inbox: &Value) {
    let ids: Vec<_> =
        inbox["messages"].as_array().into_iter().flatten().map(|it| &it["id"]).collect();
    if !ids.is_empty() {
        let input = json!({ "ack": ids, "peek": true, "limit": 1 });
        let _ = client.call_raw(OpName::GetInbox, input).await;
    }
}
