//! The checks that every request passes first: `Host`, `Origin` and the rate limits.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use axum::extract::Request;
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use crewline_protocol::http::is_loopback;
use crewline_protocol::{Code, Error, Result};

use super::{Limiter, SharedState, Tls, bearer, probes, text_of};

const FORWARDED_FOR: HeaderName = HeaderName::from_static("x-forwarded-for");

/// How a hub is reached. The default is plain HTTP, from this machine alone.
#[derive(Clone, Default)]
pub struct Exposure {
    pub tls: Option<Tls>,
    /// The `https://` address of a proxy in front of the hub, without a trailing slash.
    pub proxy: Option<String>,
    /// Requests per minute for each token. 0 turns off all rate limits.
    pub rate_limit: u32,
    /// The connection limit. Past it, idle and slow connections are closed to admit new ones.
    pub max_connections: Option<usize>,
    /// The guide that paired devices give their agents.
    pub skill: String,
}

impl Exposure {
    /// Returns the hub's base URL as the request's sender knows it.
    pub(super) fn base(&self, headers: &HeaderMap) -> String {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        let direct =
            || format!("{scheme}://{}", text_of(headers, header::HOST).unwrap_or_default());
        self.proxy.clone().unwrap_or_else(direct)
    }

    /// Checks the `Origin` and `Host` headers.
    ///
    /// Any web page can make a browser call a local port, either cross-origin or, through DNS
    /// rebinding, under the page's own host name. With TLS, the certificate's name prevents the
    /// latter.
    fn check(&self, headers: &HeaderMap) -> Result<()> {
        let is_plain = self.tls.is_none() && self.proxy.is_none();
        if is_plain && !is_loopback(text_of(headers, header::HOST).unwrap_or_default()) {
            return Err(Error::new(
                Code::ForbiddenHost,
                "the Host header does not name this machine",
            ));
        }
        let is_own = |origin: &[u8]| {
            self.base(headers).splitn(4, '/').take(3).collect::<Vec<_>>().join("/").as_bytes()
                == origin
        };
        match headers.get(header::ORIGIN).is_none_or(|origin| is_own(origin.as_bytes())) {
            true => Ok(()),
            false => {
                Err(Error::new(Code::ForbiddenOrigin, "the request comes from another origin"))
            }
        }
    }

    /// Returns the client's address. A proxy appends the address that it saw to `X-Forwarded-For`.
    /// Earlier entries come from the client and are not trusted.
    fn sender(&self, peer: IpAddr, headers: &HeaderMap) -> IpAddr {
        let header =
            headers.get_all(FORWARDED_FOR).iter().next_back().filter(|_| self.proxy.is_some());
        let last = header.and_then(|it| it.to_str().ok()?.rsplit(',').next()?.trim().parse().ok());
        last.unwrap_or(peer).to_canonical()
    }
}

/// The address that a request with no token comes from.
#[derive(Clone, Copy)]
pub(super) struct Sender(pub IpAddr);

/// An admitted request. If it presented a token, the response's status tells the limiter whether
/// the token was valid.
pub(super) struct Admitted(Option<(Arc<Limiter>, String, IpAddr)>);

pub(super) fn admit(served: &SharedState, peer: IpAddr, request: &mut Request) -> Result<Admitted> {
    served.exposure.check(request.headers())?;
    let sender = served.exposure.sender(peer, request.headers());
    let path = request.uri().path();
    let is_limited = !probes::OPEN.contains(&path) && !path.starts_with("/ui/");
    // A token counts only on paths that verify it.
    let takes_token =
        ["/api/", "/mcp", "/metrics", "/station/"].iter().any(|it| path.starts_with(it))
            && !path.ends_with(".json");
    if !takes_token {
        request.extensions_mut().insert(Sender(sender));
    }
    let Some(limiter) = served.limiter.as_ref().filter(|_| is_limited) else {
        return Ok(Admitted(None));
    };
    let token = bearer(request.headers()).ok().filter(|_| takes_token);
    limiter.admit(token.as_deref(), sender, Instant::now())?;
    Ok(Admitted(token.map(|token| (limiter.clone(), token, sender))))
}

impl Admitted {
    pub fn answered(self, status: StatusCode) {
        if let Some((limiter, token, sender)) = self.0
            && (status.is_success() || status == StatusCode::UNAUTHORIZED)
        {
            limiter.record_result(&token, sender, status.is_success(), Instant::now());
        }
    }
}
