//! Getting a new password without its appearing among the arguments, on the screen or in an error.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;

use crate::failure::Failure;

const MAX_BYTES: usize = 4096;

pub async fn read(file: Option<&Path>) -> Result<String, Failure> {
    if file.is_none() && io::stdin().is_terminal() {
        return ask();
    }
    let source = file.map_or_else(|| "standard input".to_owned(), |file| format!("{file:?}"));
    let file = file.map(Path::to_owned);
    // Off the runtime's thread, which must stay free to notice a signal.
    let bytes = tokio::task::spawn_blocking(move || match file {
        Some(file) => read_some(File::open(file)?),
        None => read_some(io::stdin()),
    });
    let bytes = (bytes.await.unwrap_or_else(|panic| Err(io::Error::other(panic))))
        .map_err(|error| Failure::usage(format!("cannot read {source}: {error}")))?;
    parse(&bytes).map_err(|cause| Failure::usage(format!("the password in {source} {cause}")))
}

/// It blocks the runtime on purpose: an exit in the midst of it would leave the terminal's echo off.
fn ask() -> Result<String, Failure> {
    let prompt = |text| {
        let typed = rpassword::prompt_password(text);
        typed.map_err(|error| Failure::new(format!("no password was set: {error}")))
    };
    let password = prompt("New password: ")?;
    if password.is_empty() {
        return Err(Failure::usage("the password is empty"));
    }
    match prompt("Once more: ")? == password {
        true => Ok(password),
        false => Err(Failure::new("the two passwords differ, so none was set")),
    }
}

fn read_some(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A password that is misread locks its user out, so whatever is in doubt is refused.
fn parse(bytes: &[u8]) -> Result<String, String> {
    if bytes.len() > MAX_BYTES {
        return Err(format!("is longer than {MAX_BYTES} bytes"));
    }
    let text = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or("is not in UTF-8")?;
    let line = text.strip_prefix('\u{feff}').unwrap_or(text).trim_end_matches(['\r', '\n']);
    match line {
        "" => Err("is empty".into()),
        _ if line.contains(['\r', '\n']) => Err("has more than one line".into()),
        _ if line != line.trim() => Err("starts or ends with a space".into()),
        _ => Ok(line.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_of_a_few_pieces_gives_its_one_line_or_a_cause_that_quotes_nothing() {
        let pieces: [&[u8]; 9] = [
            b"",
            b"hunter2",
            "é".as_bytes(),
            b" ",
            b"\n",
            b"\r\n",
            b"\xef\xbb\xbf",
            b"\xff",
            b"\0",
        ];
        for number in 0..pieces.len().pow(4) {
            let piece = |place| pieces[number / pieces.len().pow(place) % pieces.len()];
            let bytes = [0, 1, 2, 3].map(piece).concat();
            match parse(&bytes) {
                Ok(password) => {
                    let text = str::from_utf8(&bytes).unwrap();
                    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
                    assert_eq!(
                        Vec::from_iter(text.lines().filter(|it| !it.is_empty())),
                        [&password]
                    );
                    assert_eq!(password, password.trim());
                }
                Err(cause) => assert!(!cause.contains("hunter2")),
            }
        }
        assert_eq!(parse("\u{feff}two wörds\r\n\r\n".as_bytes()).unwrap(), "two wörds");
    }
}
