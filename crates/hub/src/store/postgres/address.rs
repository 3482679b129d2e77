//! A `postgres://` URL, and connecting to what it names.

use std::fmt;
use std::time::Duration;

use crewline_protocol::{Code, Error, Result};
use percent_encoding::percent_decode_str;
use tokio_postgres::config::TargetSessionAttrs;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{Client, Config, Socket};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::fault::{self, Fault};
use super::tls::TlsOptions;

const CONNECT_PATIENCE: Duration = Duration::from_secs(5);
const DEFAULT_POOL_SIZE: usize = 16;

/// Every query is written to walk an index. A plan is made once, perhaps while its table is still
/// empty, and must hold when that has grown. A replica that freezes must not keep its locks.
const SESSION: &str = "
    SET search_path = crewline; SET plan_cache_mode = force_generic_plan;
    SET enable_seqscan = off; SET jit = off; SET max_parallel_workers_per_gather = 0;
    SET idle_in_transaction_session_timeout = '5s';
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'";

/// The half of a connection that does its I/O, and has to be polled.
pub type Wire =
    tokio_postgres::Connection<Socket, <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream>;

/// It is displayed without its password, and has no `Debug` that could show that.
#[derive(Clone)]
pub struct PostgresAddress {
    config: Config,
    tls: MakeRustlsConnect,
    shown: String,
    pub(super) pool_size: usize,
}

impl PostgresAddress {
    /// `password` is for a URL that has none. No error quotes the URL.
    pub fn parse(url: &str, password: Option<&str>) -> Result<Self> {
        let (scheme, rest) = (url.trim().split_once("://"))
            .filter(|(scheme, _)| ["postgres", "postgresql"].contains(scheme))
            .ok_or_else(|| invalid("does not begin with postgres://"))?;
        let (credentials, place) = rest.rsplit_once('@').unwrap_or(("", rest));
        // Part of the password could be taken for the host, and be shown or sent there.
        if credentials.contains(['@', '/', '?']) {
            return Err(invalid("can be read in two ways")
                .hint("In a password or a parameter, write @ as %40, / as %2F and ? as %3F."));
        }
        let (place, query) = place.split_once('?').unwrap_or((place, ""));
        let params: Vec<_> = query.split('&').filter(|param| !param.is_empty()).collect();
        let join = |credentials: &str, params: Vec<&str>| {
            let at = if credentials.is_empty() { "" } else { "@" };
            let mark = if params.is_empty() { "" } else { "?" };
            format!("{scheme}://{credentials}{at}{place}{mark}{}", params.join("&"))
        };

        let (mut tls, mut pool_size) = (TlsOptions::default(), DEFAULT_POOL_SIZE);
        let (mut for_the_driver, mut public) = (Vec::new(), Vec::new());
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
                _ => for_the_driver.push(param),
            }
        }
        let mut config: Config = join(credentials, for_the_driver)
            .parse()
            .map_err(|cause| invalid(&format!("is not valid: {}", fault::describe(&cause))))?;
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
            config.connect_timeout(CONNECT_PATIENCE);
        }
        // Of several hosts, only the primary will do.
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        let (mode, tls) = tls.prepare()?;
        config.ssl_mode(mode);
        let shown = join(credentials.split(':').next().unwrap_or_default(), public);
        Ok(Self { config, tls, shown, pool_size })
    }

    pub(super) async fn connect(&self) -> Result<(Client, Wire)> {
        let connect = async {
            let (client, mut wire) = self.config.connect(self.tls.clone()).await?;
            tokio::select! {
                set = client.batch_execute(SESSION) => set?,
                ended = &mut wire => ended?,
            }
            Ok((client, wire))
        };
        // The driver's own timeout ends at the TCP handshake, which a frozen server still makes.
        let each = self.config.get_connect_timeout().copied().unwrap_or_default();
        let hosts = u32::try_from(self.config.get_hosts().len()).unwrap_or(1).max(1);
        match tokio::time::timeout(each * hosts, connect).await {
            Ok(connected) => connected.map_err(|cause| fault::refusal(self, &cause)),
            Err(_) => Err(Fault::Silent.into_error(self)),
        }
    }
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
    fn a_password_is_used_and_never_shown() {
        for (url, shown) in [
            ("postgres://ann:s%40cret@db:5/x", "postgres://ann@db:5/x"),
            (" postgresql://ann@a,b/x?password=s%40cret\n", "postgresql://ann@a,b/x"),
            ("postgres://db?p%61ssword=s%40cret&sslmode=require", "postgres://db?sslmode=require"),
        ] {
            let address = PostgresAddress::parse(url, Some("another")).unwrap();
            assert_eq!(address.to_string(), shown);
            assert_eq!(address.config.get_password(), Some(&b"s@cret"[..]));
        }
        let address = PostgresAddress::parse("postgres://ann:@db/x", Some("another")).unwrap();
        assert_eq!(address.config.get_password(), Some(&b"another"[..]));
    }

    #[test]
    fn a_bad_url_is_refused_without_being_quoted() {
        for url in [
            "postgres://ann:se@cret@db/x",
            "postgres://ann:se/cret@db/x",
            "postgres://ann:secret",
            "postgres:/ann:secret@db/x",
            "mysql://ann:secret@db/x",
            "postgres://ann:secret@db/x?sslmode=maybe",
            "postgres://ann:secret@db/x?pool_size=1",
            "postgres://ann:secret@db/x?colour=red",
        ] {
            let error = PostgresAddress::parse(url, None).err().unwrap();
            assert!(error.code == Code::InvalidInput && !error.message.contains("cret"), "{error}");
        }
    }
}
