//! Parsing a `postgres://` URL, and connecting to its server.

use std::fmt;
use std::time::Duration;

use crewline_protocol::{Code, Error, Result};
use percent_encoding::percent_decode_str;
use tokio_postgres::config::TargetSessionAttrs;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{Client, Config, Socket};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::errors::{self, Fault};
use super::tls::TlsOptions;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const DEFAULT_POOL_SIZE: usize = 16;

/// The settings for every connection.
///
/// Every query is written to use an index. A plan is made once, perhaps while its table is empty,
/// and must stay good as the table grows. The timeouts stop a frozen replica from keeping its
/// locks, or its places in a lock's queue, each of which would then hold the lock in turn.
const SESSION: &str = "
    SET search_path = crewline; SET plan_cache_mode = force_generic_plan;
    SET enable_seqscan = off; SET jit = off; SET max_parallel_workers_per_gather = 0;
    SET idle_in_transaction_session_timeout = '5s'; SET lock_timeout = '1s';
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'";

/// The half of a connection that does its I/O, and has to be polled.
pub type Driver =
    tokio_postgres::Connection<Socket, <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream>;

/// A parsed PostgreSQL URL. `Display` omits the password, and there is no `Debug` that could leak
/// it.
#[derive(Clone)]
pub struct PostgresAddress {
    /// One configuration for each host, in order.
    configs: Vec<Config>,
    tls: MakeRustlsConnect,
    shown: String,
    pub(super) pool_size: usize,
}

impl PostgresAddress {
    /// Parses a URL. `password` is used if the URL has none. Errors never quote the URL.
    pub fn parse(url: &str, password: Option<&str>) -> Result<Self> {
        let (scheme, rest) = (url.trim().split_once("://"))
            .filter(|(scheme, _)| ["postgres", "postgresql"].contains(scheme))
            .ok_or_else(|| invalid("does not begin with postgres://"))?;
        let (credentials, place) = rest.rsplit_once('@').unwrap_or(("", rest));
        // Reject an ambiguous URL: part of the password could be mistaken for the host, and be
        // displayed or sent there.
        if credentials.contains(['@', '/', '?']) {
            return Err(invalid("is ambiguous")
                .hint("In a password or a parameter, write @ as %40, / as %2F and ? as %3F."));
        }
        let (place, query) = place.split_once('?').unwrap_or((place, ""));
        let params: Vec<_> = query.split('&').filter(|param| !param.is_empty()).collect();
        let join = |credentials: &str, place: &str, params: &[&str]| {
            let at = if credentials.is_empty() { "" } else { "@" };
            let mark = if params.is_empty() { "" } else { "?" };
            format!("{scheme}://{credentials}{at}{place}{mark}{}", params.join("&"))
        };

        let (mut tls, mut pool_size) = (TlsOptions::default(), DEFAULT_POOL_SIZE);
        let (mut driver_params, mut public) = (Vec::new(), Vec::new());
        for param in params {
            let (key, value) = param.split_once('=').unwrap_or((param, ""));
            let [key, value] = [key, value].map(|it| percent_decode_str(it).decode_utf8_lossy());
            public.extend((key != "password").then_some(param));
            match &*key {
                "sslmode" => tls.mode = Some(value.into()),
                "sslrootcert" => tls.roots = Some(value.into()),
                "sslcert" => tls.certificate = Some(value.into()),
                "sslkey" => tls.key = Some(value.into()),
                "pool_size" => {
                    let size = value.parse().ok().filter(|size| (2..=256).contains(size));
                    pool_size = size.ok_or_else(|| invalid("has a pool_size outside 2 to 256"))?;
                }
                _ => driver_params.push(param),
            }
        }
        let shown = join(credentials.split(':').next().unwrap_or_default(), place, &public);
        if shown.to_lowercase().contains("password=") {
            return Err(invalid("has a password inside another part of the URL")
                .hint("Parameters follow a ?, with & between them."));
        }

        let (mode, tls) = tls.prepare()?;
        let (hosts, database) = place.split_at(place.find('/').unwrap_or(place.len()));
        let configure = |host| {
            let url = join(credentials, &format!("{host}{database}"), &driver_params);
            let mut config = with_defaults(&url, password)?;
            config.ssl_mode(mode);
            Ok(config)
        };
        let configs = hosts.split(',').map(configure).collect::<Result<_>>()?;
        Ok(Self { configs, tls, shown, pool_size })
    }

    pub(super) async fn connect(&self) -> Result<(Client, Driver)> {
        let mut errors = Vec::new();
        for config in &self.configs {
            match self.connect_to(config).await {
                Ok(connected) => return Ok(connected),
                Err(error) => errors.push(error),
            }
        }
        // Prefer a refusal to an unreachable host, because a refusal is more informative.
        let most_useful = errors.into_iter().min_by_key(|it| it.code == Code::DatabaseUnreachable);
        Err(most_useful.unwrap_or_else(|| invalid("names no host")))
    }

    async fn connect_to(&self, config: &Config) -> Result<(Client, Driver)> {
        let connect = async {
            let (client, mut driver) = config.connect(self.tls.clone()).await?;
            tokio::select! {
                set = client.batch_execute(SESSION) => set?,
                ended = &mut driver => ended?,
            }
            Ok((client, driver))
        };
        // The driver's own timeout covers only the TCP handshake, which a frozen server completes.
        let timeout = config.get_connect_timeout().copied().unwrap_or_default();
        match tokio::time::timeout(timeout, connect).await {
            Ok(connected) => connected.map_err(|cause| errors::connect_error(self, &cause)),
            Err(_) => Err(Fault::Timeout.into_error(self)),
        }
    }
}

fn with_defaults(url: &str, password: Option<&str>) -> Result<Config> {
    let mut config: Config = (url.parse())
        .map_err(|cause| invalid(&format!("is not valid: {}", errors::describe(&cause))))?;
    if let (None | Some([]), Some(password)) = (config.get_password(), password) {
        config.password(password);
    }
    if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
        config.host("/var/run/postgresql").host("/tmp");
    }
    if config.get_application_name().is_none() {
        config.application_name("crewline");
    }
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(CONNECT_TIMEOUT);
    }
    // If there are several hosts, accept only the primary.
    config.target_session_attrs(TargetSessionAttrs::ReadWrite);
    Ok(config)
}

impl fmt::Display for PostgresAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}

pub(super) fn invalid(cause: &str) -> Error {
    Error::new(Code::InvalidInput, format!("the database's URL {cause}"))
        .hint("Give one such as postgres://USER@HOST:5432/NAME?sslmode=verify-full.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn password_is_used_but_never_displayed() {
        for (url, shown) in [
            ("postgres://ann:s%40cret@db:5/x", "postgres://ann@db:5/x"),
            (" postgresql://ann@a,b/x?password=s%40cret\n", "postgresql://ann@a,b/x"),
            ("postgres://db?p%61ssword=s%40cret&sslmode=require", "postgres://db?sslmode=require"),
        ] {
            let address = PostgresAddress::parse(url, Some("another")).unwrap();
            assert_eq!(address.to_string(), shown);
            assert_eq!(address.configs[0].get_password(), Some(&b"s@cret"[..]));
        }
        let address = PostgresAddress::parse("postgres://ann:@db/x", Some("another")).unwrap();
        assert_eq!(address.configs[0].get_password(), Some(&b"another"[..]));
    }

    #[test]
    fn invalid_url_error_omits_password() {
        for url in [
            "postgres://ann:se@cret@db/x",
            "postgres://ann:se/cret@db/x",
            "postgres://ann:secret",
            "postgres:/ann:secret@db/x",
            "mysql://ann:secret@db/x",
            "postgres://ann:secret@db/x?sslmode=maybe",
            "postgres://ann:secret@db/x?pool_size=1",
            "postgres://ann:secret@db/x?colour=red",
            "postgres://ann@db/x&password=secret",
            "postgres://ann@db/x?application_name=a;password=secret",
        ] {
            let error = PostgresAddress::parse(url, None).err().unwrap();
            assert!(error.code == Code::InvalidInput && !error.message.contains("cret"), "{error}");
        }
    }
}
