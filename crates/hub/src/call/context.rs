//! One call in progress: its caller, its settings, and its ways into the store.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use crewline_protocol::ops::{Common, OpName, parse_input};
use crewline_protocol::{
    Acting, Body, Code, Config, DeviceId, Error, Handover, MessageId, OwnerId, Result, Who,
};
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use super::caller::Caller;
use crate::access::audit;
use crate::edge::stations;
use crate::store::clock::Millis;
use crate::store::hints::{Topic, Watch};
use crate::store::{Store, Tx};
use crate::{Credential, Hub};

#[derive(Clone)]
pub struct Cx {
    hub: Hub,
    request: Arc<Request>,
}

/// The part of a call that goes into a transaction with it.
pub struct Request {
    pub op: OpName,
    pub acting: Acting,
    pub common: Common,
    /// How long it may block.
    pub wait: Duration,
    /// The owner of the station that made it.
    pub owner: OwnerId,
    /// The hub's own owner.
    pub admin: OwnerId,
    /// What that station has shown, unless it is the one beside the hub.
    pub credential: Option<Credential>,
    /// What it is about, for the audit log.
    pub subject: String,
}

impl Request {
    /// The device of a call that only a station makes.
    pub fn device(&self) -> Result<DeviceId> {
        self.acting.device.ok_or_else(|| Error::internal("a station's call names no device"))
    }

    /// The token that the call was made with, or else its station's.
    pub fn token(&self) -> Option<&str> {
        match &self.acting.who {
            Who::Token(token) | Who::Bound { token, .. } => Some(token),
            _ => self.credential.as_ref().map(|it| it.token.as_str()),
        }
    }

    pub fn paired_device(&self) -> Option<DeviceId> {
        self.credential.as_ref()?.device
    }

    /// What is to be stored of a message: its text, and that of what it attaches.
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

/// A transaction with what rules need beside it.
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

    /// Gives `job` the settings of this moment and this call's request.
    pub fn job<T, F>(&self, job: F) -> impl FnOnce(&Tx) -> Result<T> + Clone + Send + use<T, F>
    where
        F: FnOnce(&Work, &Request) -> Result<T> + Clone + Send,
    {
        let (config, request) = (self.hub.config(), self.request.clone());
        move |tx| {
            if let Some(station) = &request.credential {
                stations::admit(tx, &station.token)?;
            }
            job(&Work { tx, config: &config }, &request)
        }
    }

    /// Writes as the caller, who is looked up in the same transaction.
    pub async fn write<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Work, &mut Caller) -> Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        let audited = self.job(|work, request| {
            let mut caller = Caller::of(work, request)?;
            if audit::covers(request.op) {
                // It may have waited for its owner's lock behind its own revocation.
                request
                    .credential
                    .iter()
                    .try_for_each(|it| stations::admit(work, &it.token).map(drop))?;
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

    /// Looks until the result is ready or `wait` has passed, and gives the last that it saw.
    ///
    /// Once it has begun it rides out the loss of the database, unless that outlasts it.
    pub async fn wait<T, F>(&self, wait: Duration, look: F) -> Result<T>
    where
        T: Send + 'static,
        F: Fn(&Work, &Request) -> Result<Look<T>> + Clone + Send + 'static,
    {
        let deadline = Instant::now() + wait;
        let mut watch: Option<Watch> = None;
        // The station in this process always has a few, which say nothing of the load.
        let is_own = matches!(self.acting.who, Who::Station) && self.credential.is_none();
        let _waiting = (!wait.is_zero() && !is_own).then(|| self.hub.0.metrics.wait());
        loop {
            let looked = self.store().glance(self.job(look.clone())).await;
            let (so_far, topic, again_in) = match looked {
                Ok(Look::Ready(result)) => return Ok(result),
                Ok(Look::Pending { so_far, topic, again_in }) => (so_far, topic, again_in),
                Err(error) => match &mut watch {
                    // The database's return is a hint.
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
                // A commit may have come between the look and the watch, so look once more.
                _ => watch = Some(self.hub.0.hints.watch(topic)),
            }
        }
    }

    /// Whether the caller has no seat whose turns would show that it dealt with its mail.
    pub fn is_seatless(&self) -> bool {
        !matches!(self.acting.who, Who::Seat(_)) && !self.acting.who.is_a_turn()
    }
}

pub enum Look<T> {
    Ready(T),
    /// Look again when `topic` is hinted, or after `again_in`.
    Pending {
        so_far: T,
        topic: Topic,
        again_in: Option<Millis>,
    },
}

impl<T> Look<T> {
    /// `result`, which is final if `is_ready` and otherwise may change at a hint of `topic`.
    pub fn ready_if(is_ready: bool, result: T, topic: impl Into<Topic>) -> Self {
        match is_ready {
            true => Self::Ready(result),
            false => Self::Pending { so_far: result, topic: topic.into(), again_in: None },
        }
    }
}

impl Look<bool> {
    /// Whether a time has come, which may change at a hint of `topic`.
    pub fn due(at: Option<Millis>, now: Millis, topic: impl Into<Topic>) -> Self {
        match at.map(|at| at - now) {
            Some(..=0) => Self::Ready(true),
            again_in => Self::Pending { so_far: false, topic: topic.into(), again_in },
        }
    }
}

/// An operation's output, with the mail or events that it hands over.
pub struct Handed<T> {
    pub output: T,
    pub handover: Option<Handover>,
}

impl<T> Handed<T> {
    pub fn new(output: T, messages: Vec<MessageId>, ack: bool) -> Self {
        Self {
            output,
            handover: (!messages.is_empty()).then_some(Handover { messages, ack, news: None }),
        }
    }
}

impl<T> From<T> for Handed<T> {
    fn from(output: T) -> Self {
        Self { output, handover: None }
    }
}
