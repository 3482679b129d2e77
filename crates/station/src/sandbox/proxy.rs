//! The HTTP proxy through which a sandbox reaches the network, and never this machine.
//!
//! Sharing the host's network instead would expose every server on its loopback.

use std::io;
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use reqwest::Url;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::OwnedReadHalf;
use tokio::net::{TcpListener, TcpStream, lookup_host};
use tokio::task::JoinSet;

use super::init::receive_listener;
use crate::sys::process::{Vars, var};

const MAX_HEAD_BYTES: u64 = 64 << 10;
const MAX_CONNECTIONS: usize = 128;

/// Serves the listeners that arrive on `socket`: one for each of `local_ports`, which leads to the same
/// port of this machine, and then the proxy's. `vars` may name the user's own proxy.
pub async fn serve(socket: OwnedReadHalf, local_ports: Vec<u16>, vars: Vars) {
    let (vars, mut listeners) = (Arc::new(vars), JoinSet::new());
    for port in local_ports {
        let Some(listener) = receive_listener(socket.as_ref()).await else { return };
        listeners.spawn(serve_each(listener, move |mut client| async move {
            let mut server = TcpStream::connect(("localhost", port)).await?;
            tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
        }));
    }
    let Some(listener) = receive_listener(socket.as_ref()).await else { return };
    let handle = |client| {
        let vars = vars.clone();
        async move { forward(client, &vars, is_local).await }
    };
    serve_each(listener, handle).await;
}

/// Handles each connection in a task of its own. The tasks end when this future is dropped.
pub async fn serve_each<F>(listener: TcpListener, handle: impl Fn(TcpStream) -> F)
where
    F: Future<Output = io::Result<()>> + Send + 'static,
{
    let mut connections = JoinSet::new();
    while let Ok((client, _)) = listener.accept().await {
        while connections.len() >= MAX_CONNECTIONS {
            connections.join_next().await;
        }
        connections.spawn(handle(client));
    }
}

/// Whether `host` has an address that leads to this machine.
pub async fn is_this_machine(host: &str) -> bool {
    resolve(host, 0).await.iter().any(|address| is_local(address.ip()))
}

async fn resolve(host: &str, port: u16) -> Vec<SocketAddr> {
    lookup_host((host.trim_matches(['[', ']']), port)).await.into_iter().flatten().collect()
}

/// Whether an address is this machine's, or link-local, as a cloud's metadata service is.
fn is_local(address: IpAddr) -> bool {
    let address = address.to_canonical();
    let is_link_local = match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    };
    // Only an address of this machine can be bound.
    is_link_local || address.is_loopback() || UdpSocket::bind((address, 0)).is_ok()
}

async fn forward(client: TcpStream, vars: &Vars, is_refused: fn(IpAddr) -> bool) -> io::Result<()> {
    let mut client = BufReader::new(client);
    let (mut head, mut limited) = (String::new(), (&mut client).take(MAX_HEAD_BYTES));
    while !head.ends_with("\r\n\r\n") && limited.read_line(&mut head).await? > 0 {}
    match connect(&head, vars, is_refused).await {
        Ok((mut server, opening)) => {
            match opening {
                Some(head) => server.write_all(head.as_bytes()).await?,
                None => client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?,
            }
            tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
        }
        Err(cause) => {
            let status = if cause.kind() == io::ErrorKind::PermissionDenied {
                "403 Forbidden"
            } else {
                "502 Bad Gateway"
            };
            let response = format!(
                "HTTP/1.1 {status}\r\nConnection: close\r\n\r\nCrewline's sandbox: {cause}\n"
            );
            client.write_all(response.as_bytes()).await
        }
    }
}

/// Connects to where the request leads, and returns the head to send there. A direct tunnel has none.
async fn connect(
    head: &str,
    vars: &Vars,
    is_refused: fn(IpAddr) -> bool,
) -> io::Result<(TcpStream, Option<String>)> {
    let invalid = || io::Error::other("this is not a request for a proxy");
    let mut lines = head.lines();
    let first = Vec::from_iter(lines.next().unwrap_or_default().split(' '));
    let &[method, target, version] = first.as_slice() else { return Err(invalid()) };
    let is_tunnel = method == "CONNECT";
    let url = Url::parse(&if is_tunnel { format!("https://{target}") } else { target.into() });
    let url = url.map_err(|_| invalid())?;
    let (host, port) = url.host_str().zip(url.port_or_known_default()).ok_or_else(invalid)?;
    let addresses = resolve(host, port).await;
    if addresses.iter().any(|address| is_refused(address.ip())) {
        return Err(io::Error::new(
            io::ErrorKind::PermissionDenied,
            format!("{host} is this machine"),
        ));
    }

    let is_end_to_end = |line: &&str| {
        !line.is_empty()
            && !["connection:", "proxy-"].iter().any(|it| line.to_lowercase().starts_with(it))
    };
    let mut headers: String =
        lines.filter(is_end_to_end).map(|line| format!("{line}\r\n")).collect();
    if !is_tunnel {
        // The client's next request may be for another host.
        headers += "Connection: close\r\n";
    }
    let Some(upstream) = users_proxy(vars, url.scheme(), host) else {
        let path =
            url.query().map_or(url.path().to_owned(), |query| format!("{}?{query}", url.path()));
        let head = (!is_tunnel).then(|| format!("{method} {path} {version}\r\n{headers}\r\n"));
        // These are the addresses that were checked. A second lookup could give others.
        return Ok((TcpStream::connect(addresses.as_slice()).await?, head));
    };
    if let Some(password) = upstream.password() {
        let login = format!("{}:{password}", upstream.username());
        let login = BASE64.encode(Vec::from_iter(percent_encoding::percent_decode_str(&login)));
        headers += &format!("Proxy-Authorization: Basic {login}\r\n");
    }
    let at = upstream.host_str().zip(upstream.port_or_known_default()).ok_or_else(invalid)?;
    let server = TcpStream::connect(resolve(at.0, at.1).await.as_slice()).await?;
    let target = if is_tunnel { format!("{host}:{port}") } else { url.to_string() };
    Ok((server, Some(format!("{method} {target} {version}\r\n{headers}\r\n"))))
}

/// Returns the HTTP proxy that the user's variables choose for `host`.
fn users_proxy(vars: &Vars, scheme: &str, host: &str) -> Option<Url> {
    let get = |name: &str| var(vars, name).or(var(vars, &name.to_uppercase()));
    let is_exempt = get("no_proxy").unwrap_or_default().split(',').any(|entry| {
        let domain = entry.trim().trim_start_matches(['*', '.']);
        entry.trim() == "*" || host == domain || host.ends_with(&format!(".{domain}"))
    });
    let url = get(&format!("{scheme}_proxy")).or(get("all_proxy")).filter(|_| !is_exempt)?;
    let url = if url.contains("://") { url.to_owned() } else { format!("http://{url}") };
    Url::parse(&url).ok().filter(|url| url.scheme() == "http")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Sends `request` through the proxy to a server that echoes it, and returns the response.
    async fn through_proxy(request: &str, is_refused: fn(IpAddr) -> bool) -> String {
        let listen = || TcpListener::bind("127.0.0.1:0");
        let (proxy, server) = (listen().await.unwrap(), listen().await.unwrap());
        let request = request.replace("PORT", &server.local_addr().unwrap().port().to_string());
        let mut client = TcpStream::connect(proxy.local_addr().unwrap()).await.unwrap();
        tokio::spawn(
            async move { forward(proxy.accept().await?.0, &Vars::new(), is_refused).await },
        );
        tokio::spawn(async move {
            let (mut from, mut to) = server.accept().await?.0.into_split();
            tokio::io::copy(&mut from, &mut to).await
        });
        client.write_all(request.as_bytes()).await.unwrap();
        client.shutdown().await.unwrap();
        let mut response = String::new();
        client.read_to_string(&mut response).await.unwrap();
        response
    }

    #[tokio::test]
    async fn tunnels_and_plain_requests_reach_their_server() {
        let tunnel = through_proxy("CONNECT 127.0.0.1:PORT HTTP/1.1\r\n\r\nhello", |_| false).await;
        assert_eq!(tunnel, "HTTP/1.1 200 OK\r\n\r\nhello");
        let request =
            "GET http://127.0.0.1:PORT/a?b HTTP/1.1\r\nProxy-Connection: x\r\nAccept: y\r\n\r\n";
        let plain = through_proxy(request, |_| false).await;
        assert_eq!(plain, "GET /a?b HTTP/1.1\r\nAccept: y\r\nConnection: close\r\n\r\n");
    }

    #[tokio::test]
    async fn this_machine_is_refused_under_any_name() {
        for host in
            ["localhost", "127.0.0.1", "127.1", "0x7f000001", "0.0.0.0", "[::ffff:127.0.0.1]"]
        {
            let request = format!("CONNECT {host}:PORT HTTP/1.1\r\n\r\n");
            assert!(through_proxy(&request, is_local).await.starts_with("HTTP/1.1 403"), "{host}");
        }
        assert!(is_local([169, 254, 0, 1].into()) && !is_local([192, 0, 2, 200].into()));
    }
}
