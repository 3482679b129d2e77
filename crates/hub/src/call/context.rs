//! The context of one call: its caller, its settings and its access to the store.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use crewline_protocol::ops::{Common, OpName, parse_input};
use crewline_protocol::{
    Acting, Body, Code, Config, DeviceId, Error, Handover, MessageId, OwnerId, Result, Who,
};
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use super::audit;
use super::caller::Caller;
use super::credential::{self, Credential};
use crate::Hub;
use crate::store::clock::Millis;
use crate::store::hints::{Topic, Watch};
use crate::store::{Store, Tx};

#[derive(Clone)]
pub struct Cx {
    hub: Hub,
    request: Arc<Request>,
}

/// The part of a call that is passed into its transactions.
pub struct Request {
    pub op: OpName,
    pub acting: Acting,
    pub common: Common,
    /// How long the call may block.
    pub wait: Duration,
    /// The owner of the station that made the call.
    pub owner: OwnerId,
    /// The hub's administrator.
    pub admin: OwnerId,
    /// The station's credential. `None` for the station in the hub's own process.
    pub credential: Option<Credential>,
    /// The subject of the call, for the audit log.
    pub subject: String,
}

impl Request {
    /// Returns the calling device. Use this only in calls that come from a station.
    pub fn device(&self) -> Result<DeviceId> {
        self.acting.device.ok_or_else(|| Error::internal("a station's call names no device"))
    }

    /// Returns the caller's token, or the station's token if the caller has none.
    pub fn token(&self) -> Option<&str> {
        match &self.acting.who {
            Who::Token(token) | Who::Bound { token, .. } => Some(token),
            _ => self.credential.as_ref().map(|it| it.token.as_str()),
        }
    }

    pub fn paired_device(&self) -> Option<DeviceId> {
        self.credential.as_ref()?.device
    }

    /// Builds the message body to store, from its text and the text of its attachments.
    pub fn body(&self, text: String, attach: Option<&[String]>) -> Result<Body> {
        self.common.origin.iter().try_for_each(|origin| origin.check())?;
        match &self.common.attached {
            Some(attached) => Body::parse(text + attached),
            None if attach.is_none_or(<[_]>::is_empty) => Body::parse(text),
            None => Err(Error::new(
                Code::AttachmentRefused,
                "`attach` reads the sender's checkout, which a hub cannot see over HTTP",
            )
            .hint("Put the text in `body`, or use the `crewline` command or `crewline mcp`.")),
        }
    }
}

impl Deref for Cx {
    type Target = Request;

    fn deref(&self) -> &Request {
        &self.request
    }
}

/// A transaction, together with the settings that the hub's rules need.
pub struct Work<'a> {
    pub tx: &'a Tx<'a>,
    pub config: &'a Config,
}

impl<'a> Deref for Work<'a> {
    type Target = Tx<'a>;

    fn deref(&self) -> &Tx<'a> {
        self.tx
    }
}

impl Cx {
    pub fn new(hub: &Hub, op: OpName, input: &Value, acting: Acting) -> Result<Self> {
        Self::with_credential(hub, op, input, acting, None)
    }

    pub fn with_credential(
        hub: &Hub,
        op: OpName,
        input: &Value,
        acting: Acting,
        credential: Option<Credential>,
    ) -> Result<Self> {
        let (common, wait) = (parse_input(input)?, op.wait_of(input)?);
        let (admin, subject) = (hub.0.owner, audit::subject_of(op, input));
        let owner = credential.as_ref().map_or(admin, |station| station.owner);
        let request = Request { op, acting, common, wait, owner, admin, credential, subject };
        Ok(Self { hub: hub.clone(), request: Arc::new(request) })
    }

    pub fn hub(&self) -> &Hub {
        &self.hub
    }

    pub fn store(&self) -> &Store {
        &self.hub.0.store
    }

    /// Wraps `job` so that it runs with the current settings and this call's request.
    pub fn job<T, F>(&self, job: F) -> impl FnOnce(&Tx) -> Result<T> + Clone + Send + use<T, F>
    where
        F: FnOnce(&Work, &Request) -> Result<T> + Clone + Send,
    {
        let (config, request) = (self.hub.config(), self.request.clone());
        move |tx| {
            if let Some(station) = &request.credential {
                credential::admit(tx, &station.token)?;
            }
            job(&Work { tx, config: &config }, &request)
        }
    }

    /// Runs `job` in a write transaction. The caller is looked up in the same transaction.
    pub async fn write<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Work, &mut Caller) -> Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        let audited = self.job(|work, request| {
            let mut caller = Caller::of(work, request)?;
            if audit::covers(request.op) {
                // Check the credential again, since it may have been revoked while this call waited
                // for the owner's lock.
                request
                    .credential
                    .iter()
                    .try_for_each(|it| credential::admit(work, &it.token).map(drop))?;
                caller = Caller::of(work, request)?;
            }
            let output = job(work, &mut caller)?;
            if audit::covers(request.op) {
                audit::record_call(work, &caller)?;
            }
            Ok(output)
        });
        self.store().write(audited).await
    }

    pub async fn read<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Work, &Caller) -> Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        self.store().read(self.job(|work, request| job(work, &Caller::of(work, request)?))).await
    }

    /// Repeats `look` until its result is ready or `wait` has passed, and returns the last result.
    ///
    /// Once started, the wait survives a database outage, unless the outage lasts past the
    /// deadline.
    pub async fn wait<T, F>(&self, wait: Duration, look: F) -> Result<T>
    where
        T: Send + 'static,
        F: Fn(&Work, &Request) -> Result<Look<T>> + Clone + Send + 'static,
    {
        let deadline = Instant::now() + wait;
        let mut watch: Option<Watch> = None;
        // The in-process station always has a few waits open. They say nothing about the load, so
        // they are not counted.
        let is_own = matches!(self.acting.who, Who::Station) && self.credential.is_none();
        let _waiting = (!wait.is_zero() && !is_own).then(|| self.hub.0.metrics.wait());
        loop {
            let looked = self.store().glance(self.job(look.clone())).await;
            let (so_far, topic, again_in) = match looked {
                Ok(Look::Ready(result)) => return Ok(result),
                Ok(Look::Pending { so_far, topic, again_in }) => (so_far, topic, again_in),
                Err(error) => match &mut watch {
                    // The store sends a hint when the database is reachable again.
                    Some(watch)
                        if error.code == Code::DatabaseUnreachable && Instant::now() < deadline =>
                    {
                        timeout_at(deadline, watch.hinted()).await.map_err(|_| error)?;
                        continue;
                    }
                    _ => return Err(error),
                },
            };
            if Instant::now() >= deadline {
                return Ok(so_far);
            }
            match &mut watch {
                Some(watch) if watch.topic == topic => {
                    let again = again_in.map(|millis| Duration::from_millis(millis.unsigned_abs()));
                    let until =
                        again.map_or(deadline, |again| deadline.min(Instant::now() + again));
                    let _ = timeout_at(until, watch.hinted()).await;
                }
                // A commit may have happened before the watch started, so look once more.
                _ => watch = Some(self.hub.0.hints.watch(topic)),
            }
        }
    }

    /// Whether the caller has no seat, and so no turns that would show it has handled its mail.
    pub fn is_seatless(&self) -> bool {
        !matches!(self.acting.who, Who::Seat(_)) && !self.acting.who.is_turn()
    }
}

pub enum Look<T> {
    Ready(T),
    /// The result is not ready. Look again when `topic` gets a hint, or after `again_in`.
    Pending {
        so_far: T,
        topic: Topic,
        again_in: Option<Millis>,
    },
}

impl<T> Look<T> {
    /// Wraps `result` as final if `is_ready`, and otherwise as pending until `topic` gets a hint.
    pub fn ready_if(is_ready: bool, result: T, topic: impl Into<Topic>) -> Self {
        match is_ready {
            true => Self::Ready(result),
            false => Self::Pending { so_far: result, topic: topic.into(), again_in: None },
        }
    }
}

impl Look<bool> {
    /// Reports whether the time `at` has come. A hint on `topic` means that `at` may have changed.
    pub fn due(at: Option<Millis>, now: Millis, topic: impl Into<Topic>) -> Self {
        match at.map(|at| at - now) {
            Some(..=0) => Self::Ready(true),
            again_in => Self::Pending { so_far: false, topic: topic.into(), again_in },
        }
    }
}

/// An operation's output, with the mail or events that it hands over.
pub struct WithHandover<T> {
    pub output: T,
    pub handover: Option<Handover>,
}

impl<T> WithHandover<T> {
    pub fn new(output: T, messages: Vec<MessageId>, ack: bool) -> Self {
        Self {
            output,
            handover: (!messages.is_empty()).then_some(Handover { messages, ack, news: None }),
        }
    }
}

impl<T> From<T> for WithHandover<T> {
    fn from(output: T) -> Self {
        Self { output, handover: None }
    }
}
