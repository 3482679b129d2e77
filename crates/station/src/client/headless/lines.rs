//! A client's output as lines of bounded length.

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::sync::mpsc::Sender;

/// Room for a final message that fills a body, however JSON spells it.
pub const MAX_LINE_BYTES: usize = 8 << 20;

pub enum Line {
    Stdout(String),
    Stderr(String),
}

/// Sends each line on until the stream ends. A longer one than [`MAX_LINE_BYTES`] is dropped.
pub async fn pass_on(stream: impl AsyncRead + Unpin, kind: fn(String) -> Line, to: Sender<Line>) {
    let (mut stream, mut is_rest) = (BufReader::new(stream), false);
    loop {
        let mut bytes = Vec::new();
        let read = (&mut stream).take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut bytes).await;
        if !read.is_ok_and(|count| count > 0) {
            return;
        }
        let is_cut = bytes.len() == MAX_LINE_BYTES && !bytes.ends_with(b"\n");
        let line = match (std::mem::replace(&mut is_rest, is_cut), is_cut) {
            (true, _) => continue,
            (false, true) => Line::Stderr("a line of more than 8 MiB was left out".into()),
            (false, false) => kind(String::from_utf8_lossy(bytes.trim_ascii_end()).into_owned()),
        };
        if to.send(line).await.is_err() {
            return;
        }
    }
}
