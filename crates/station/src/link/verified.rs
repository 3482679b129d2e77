//! A paired device's link to its hub, which verifies the signature of every wake, turn and approval. It also
//! backs off the long polls for them while the hub is unreachable.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crewline_protocol::envelope::{Grant, HubKey, dropped};
use crewline_protocol::ops::{OpName, to_json};
use crewline_protocol::{Answer, Call, Code, DeviceId, Error, Link, Result};
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout_at};

use super::ledger::Ledger;
use crate::home::{Home, Pairing};
use crate::util::{lock, now_ms};

/// The longest poll. It is under the one-minute timeout of proxies, and short enough for the hub to
/// know that the device is online.
const MAX_POLL: Duration = Duration::from_secs(45);
const INITIAL_BACKOFF: Duration = Duration::from_millis(250);
const MAX_BACKOFF: Duration = Duration::from_secs(15);
/// The delay between retries of a wait that a caller is blocked on.
const RETRY_DELAY: Duration = Duration::from_millis(500);

pub struct VerifiedLink {
    link: Arc<dyn Link>,
    key: HubKey,
    device: DeviceId,
    ledger: Mutex<Ledger>,
    outage: watch::Sender<Option<Outage>>,
    has_answered: AtomicBool,
}

#[derive(Clone)]
struct Outage {
    cause: Error,
    pause: Duration,
    retry_at: Instant,
}

impl Link for VerifiedLink {
    fn call(&self, call: Call) -> crewline_protocol::PendingAnswer<'_> {
        Box::pin(async move {
            let op = call.op;
            let binding = signed_for(op)
                .map(|field| call.input[field].as_str().unwrap_or_default().to_owned());
            let mut answer = match op {
                OpName::Talk | OpName::GetInbox | OpName::ReadLog | OpName::WaitWorkerEvent => {
                    self.wait(call).await
                }
                _ if op.wait_of(&call.input)?.is_zero() || op == OpName::LendConversation => {
                    self.call_once(call).await
                }
                _ => self.poll(call).await,
            }?;
            if let Some(binding) = binding {
                self.unseal(op, &binding, &mut answer.output).inspect_err(|error| {
                    tracing::warn!(%op, binding, "{}", error.message);
                })?;
            }
            Ok(answer)
        })
    }
}

/// If this call's answer must be signed, returns the input field that the signature is bound to.
fn signed_for(op: OpName) -> Option<&'static str> {
    match op {
        OpName::ClaimWake => Some("seat"),
        OpName::TakeTurn => Some("holder"),
        OpName::AwaitApproval | OpName::AwaitLandingApproval => Some("request_id"),
        OpName::Probe => Some("nonce"),
        _ => None,
    }
}

impl VerifiedLink {
    pub fn new(link: Arc<dyn Link>, pairing: &Pairing, home: &Home) -> Result<Self> {
        let ledger = Ledger::open(home.seen_wakes())?.into();
        let (key, device, outage) =
            (pairing.hub_key.clone(), pairing.device, watch::Sender::new(None));
        Ok(Self { link, key, device, ledger, outage, has_answered: AtomicBool::new(false) })
    }

    /// Whether the latest call reached the hub. This is `false` before the first call.
    pub fn is_connected(&self) -> bool {
        self.has_answered.load(Ordering::SeqCst) && self.outage.borrow().is_none()
    }

    /// Why the latest call did not reach the hub, if it did not.
    pub fn problem(&self) -> Option<Error> {
        self.outage.borrow().as_ref().map(|outage| outage.cause.clone())
    }

    /// Waits until the backoff has passed or the hub is back.
    pub async fn back_off(&self) {
        let mut outage = self.outage.subscribe();
        let retry_at = outage.borrow().as_ref().map(|outage| outage.retry_at);
        if let Some(retry_at) = retry_at {
            let _ = timeout_at(retry_at, outage.wait_for(Option::is_none)).await.map(drop);
        }
    }

    /// Verifies the signed envelope in `output`, and replaces it with its content.
    fn unseal(&self, op: OpName, binding: &str, output: &mut Value) -> Result<()> {
        let sealed = match output {
            Value::Object(taken) if op == OpName::TakeTurn => {
                taken.entry("turn").or_insert(Value::Null)
            }
            other => other,
        };
        if sealed.is_null() && op != OpName::Probe {
            return Ok(());
        }
        let (jws, now_s) =
            (sealed.as_str().ok_or_else(|| dropped("it is not signed"))?, now_ms() / 1000);
        let claims = self.key.open(jws, self.device, binding, now_s)?;
        let expected = match op {
            OpName::ClaimWake => to_json(Grant::Attended),
            OpName::AwaitApproval | OpName::AwaitLandingApproval => to_json(Grant::Approval),
            OpName::Probe => to_json(Grant::Probe),
            // The runner checks this access against its binding.
            _ => claims.content["access"].clone(),
        };
        if to_json(claims.access) != expected {
            return Err(dropped("it is signed for another access"));
        }
        lock(&self.ledger).spend(&claims, now_s)?;
        *sealed = claims.content;
        Ok(())
    }

    /// Makes a long poll for the station or a runner, which repeats it as soon as it ends.
    async fn poll(&self, mut call: Call) -> Result<Answer> {
        self.back_off().await;
        // During an outage, ask for an immediate answer, which shows that the hub is back.
        let max_wait = if self.problem().is_some() { Duration::ZERO } else { MAX_POLL };
        call.op.limit_wait(&mut call.input, max_wait);
        self.call_once(call).await
    }

    /// Makes a caller's waiting call, and retries it if the link drops. A call is retried only if
    /// it writes no mail or has an idempotency key.
    async fn wait(&self, mut call: Call) -> Result<Answer> {
        let deadline = Instant::now() + call.op.wait_of(&call.input)?;
        let is_safe = !call.op.writes_mail(&call.input) || call.input["key"].is_string();
        let may_retry = is_safe && self.problem().is_none();
        loop {
            match self.call_once(call.clone()).await {
                Err(error)
                    if may_retry
                        && is_unreachable(&error)
                        && Instant::now() + RETRY_DELAY < deadline =>
                {
                    sleep(RETRY_DELAY).await;
                    call.op.limit_wait(
                        &mut call.input,
                        deadline.saturating_duration_since(Instant::now()),
                    );
                }
                answer => return answer,
            }
        }
    }

    async fn call_once(&self, call: Call) -> Result<Answer> {
        let answer = self.link.call(call).await;
        let cause =
            answer.as_ref().err().filter(|it| is_unreachable(it) || it.code == Code::DeviceRevoked);
        self.outage.send_if_modified(|outage| {
            let (was_out, now) = (outage.is_some(), Instant::now());
            match (cause, outage.as_ref()) {
                (Some(error), None) if error.code == Code::DeviceRevoked => {
                    tracing::warn!(%error, "the hub refuses this device")
                }
                (Some(error), None) => {
                    tracing::warn!(%error, "the hub is lost, and will be tried again")
                }
                (None, Some(_)) => tracing::info!("the hub is back"),
                _ => {}
            }
            *outage = cause.cloned().map(|cause| match outage.take() {
                // Concurrent calls fail together, so they count as one failure.
                Some(earlier) if now < earlier.retry_at => Outage { cause, ..earlier },
                earlier => {
                    let pause = earlier.map_or(INITIAL_BACKOFF, |it| MAX_BACKOFF.min(it.pause * 2));
                    // Add jitter, so that a hub's devices do not all reconnect at once.
                    Outage {
                        cause,
                        pause,
                        retry_at: now + pause.mul_f64(0.5 + fastrand::f64() / 2.0),
                    }
                }
            });
            was_out != outage.is_some()
        });
        self.has_answered.fetch_or(cause.is_none(), Ordering::SeqCst);
        answer
    }
}

fn is_unreachable(error: &Error) -> bool {
    matches!(error.code, Code::HubUnreachable | Code::RateLimited)
}
