//! A client's output as lines of bounded length.

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::sync::mpsc::Sender;

/// The longest line that is kept. It fits a final message of the maximum size, however it is
/// escaped in JSON.
pub const MAX_LINE_BYTES: usize = 8 << 20;

pub enum Line {
    Stdout(String),
    Stderr(String),
}

/// Forwards each line until the stream ends. A line longer than [`MAX_LINE_BYTES`] is dropped.
pub async fn forward(stream: impl AsyncRead + Unpin, kind: fn(String) -> Line, to: Sender<Line>) {
    let (mut stream, mut is_continuation) = (BufReader::new(stream), false);
    loop {
        let mut bytes = Vec::new();
        let read = (&mut stream).take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut bytes).await;
        if !read.is_ok_and(|count| count > 0) {
            return;
        }
        let is_truncated = bytes.len() == MAX_LINE_BYTES && !bytes.ends_with(b"\n");
        let line = match (std::mem::replace(&mut is_continuation, is_truncated), is_truncated) {
            (true, _) => continue,
            (false, true) => Line::Stderr("a line of more than 8 MiB was left out".into()),
            (false, false) => kind(String::from_utf8_lossy(bytes.trim_ascii_end()).into_owned()),
        };
        if to.send(line).await.is_err() {
            return;
        }
    }
}
