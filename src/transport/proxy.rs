//! Tunnels through SOCKS5 (RFC 1928) and HTTP CONNECT. The proxy resolves names.

use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use percent_encoding::percent_decode_str;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio_socks::tcp::Socks5Stream;

use super::{authority, unreachable};
use crate::security::Secret;
use crate::{Error, ErrorKind, Result};

const MAX_HEAD_BYTES: usize = 16 * 1024;
const MAX_HEADERS: usize = 100;
const CHECK_LOGIN: &str = "check the user and password in the proxy's URL (proxy.url)";
const CHECK_KIND: &str = "check the scheme and port in the proxy's URL (proxy.url)";

#[derive(Debug, Clone)]
pub(crate) struct Proxy {
    kind: Kind,
    pub(super) host: String,
    pub(super) port: u16,
    login: Option<(Secret, Secret)>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Kind {
    Socks5,
    Http,
}

impl Proxy {
    /// The reason never quotes the URL, which may hold a password.
    pub(crate) fn parse(url: &str) -> Result<Self, &'static str> {
        let (scheme, rest) = url.trim().split_once("://").unwrap_or_default();
        let (kind, default_port) = match &*scheme.to_ascii_lowercase() {
            "socks5" | "socks5h" => (Kind::Socks5, 1080),
            "http" => (Kind::Http, 80),
            _ => return Err("it starts with neither socks5:// nor http://"),
        };
        // The last `@` counts, so that a password may hold any sign without an escape.
        let (login, address) = rest.rsplit_once('@').map_or((None, rest), |(a, b)| (Some(a), b));
        let address = address.trim_end_matches('/');
        let (host, port) = match address.rsplit_once(':').filter(|_| !address.ends_with(']')) {
            Some((host, port)) => (host, port.parse().ok().filter(|port| *port != 0)),
            None => (address, Some(default_port)),
        };
        let bracketed = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
        let host = bracketed.or((!host.contains(':')).then_some(host)).filter(|host| is_host(host));
        let (Some(host), Some(port)) = (host, port) else {
            return Err(
                "it does not end in a host and a port, as socks5://proxy.example:1080 does",
            );
        };
        let login = login.map(|login| parse_login(login, kind)).transpose()?;
        Ok(Self { kind, host: host.to_owned(), port, login })
    }

    pub(super) async fn tunnel<S>(&self, mut stream: S, host: &str, port: u16) -> Result<S>
    where
        S: AsyncRead + AsyncWrite + Unpin,
    {
        let target = authority(host, port);
        // A broker chooses the names that it advertises, and must not add to the request.
        if !is_host(host) {
            return Err(unreachable(format!("{target:?}"), "it is no host name"));
        }
        let outcome = match self.kind {
            Kind::Socks5 => self.ask_by_socks(&mut stream, host, port).await,
            Kind::Http => self.ask_by_http(&mut stream, &target).await,
        };
        outcome.map(|()| stream).map_err(|refusal| match refusal {
            Refusal::Login if self.login.is_none() => {
                Error::new(ErrorKind::Authentication, format!("{self} wants a user and a password"))
                    .with_advice("write them in its URL (proxy.url), as in user:password@host")
            }
            Refusal::Login => {
                Error::new(ErrorKind::Authentication, format!("{self} refused the login"))
                    .with_advice(CHECK_LOGIN)
            }
            Refusal::Target(cause) => unreachable(format!("{target} through {self}"), cause),
            Refusal::NoProxy(cause) => unreachable(self, cause).with_advice(CHECK_KIND),
        })
    }

    async fn ask_by_socks<S>(&self, stream: &mut S, host: &str, port: u16) -> Result<(), Refusal>
    where
        S: AsyncRead + AsyncWrite + Unpin,
    {
        use tokio_socks::Error::*;
        let outcome = match &self.login {
            None => Socks5Stream::connect_with_socket(stream, (host, port)).await,
            Some((user, password)) => {
                let (user, password) = (user.expose(), password.expose());
                Socks5Stream::connect_with_password_and_socket(stream, (host, port), user, password)
                    .await
            }
        };
        outcome.map(drop).map_err(|cause| match cause {
            NoAcceptableAuthMethods | AuthorizationRequired | PasswordAuthFailure(_) => {
                Refusal::Login
            }
            Io(_) | InvalidResponseVersion | InvalidReservedByte | UnknownAuthMethod => {
                Refusal::NoProxy(format!("it did not answer in SOCKS5 ({cause})"))
            }
            _ => Refusal::Target(cause.to_string()),
        })
    }

    async fn ask_by_http<S>(&self, stream: &mut S, target: &str) -> Result<(), Refusal>
    where
        S: AsyncRead + AsyncWrite + Unpin,
    {
        let mut request = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n");
        if let Some((user, password)) = &self.login {
            let login = BASE64.encode(format!("{}:{}", user.expose(), password.expose()));
            request += &format!("Proxy-Authorization: Basic {login}\r\n");
        }
        stream.write_all((request + "\r\n").as_bytes()).await.map_err(not_http)?;
        stream.flush().await.map_err(not_http)?;
        let mut head = Vec::new();
        // What follows the blank line is the host's, so no byte is read ahead.
        while head.len() < MAX_HEAD_BYTES {
            head.push(stream.read_u8().await.map_err(not_http)?);
            if head.len() > "HTTP/1.1".len() && !head.ends_with(b"\n") {
                continue;
            }
            let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
            let mut response = httparse::Response::new(&mut headers);
            if response.parse(&head).map_err(not_http)?.is_complete() {
                return match response.code.unwrap_or_default() {
                    200..300 => Ok(()),
                    401 | 407 => Err(Refusal::Login),
                    code => {
                        let reason = response.reason.unwrap_or_default();
                        Err(Refusal::Target(format!("it answered {code} {reason:.100}")))
                    }
                };
            }
        }
        Err(not_http("its headers are over 16 KiB"))
    }
}

enum Refusal {
    Login,
    Target(String),
    NoProxy(String),
}

fn not_http(cause: impl fmt::Display) -> Refusal {
    Refusal::NoProxy(format!("it did not answer in HTTP ({cause})"))
}

fn is_host(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|it| it.is_ascii_alphanumeric() || b".-_:%".contains(&it))
}

fn parse_login(login: &str, kind: Kind) -> Result<(Secret, Secret), &'static str> {
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let [user, password] = [user, password].map(|text| {
        let text = percent_decode_str(text).decode_utf8();
        match text
            .map_err(|_| "its user or password has escapes that are not UTF-8; write % as %25")?
        {
            text if kind == Kind::Socks5 && !(1..=255).contains(&text.len()) => {
                Err("SOCKS5 takes a user and a password of 1 to 255 bytes each")
            }
            text => Ok(Secret::from(text)),
        }
    });
    Ok((user?, password?))
}

impl fmt::Display for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the proxy {}", authority(&self.host, self.port))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_gives_the_host_the_port_and_the_login() {
        for (url, host, port, login) in [
            (" SOCKS5://a.example ", "a.example", 1080, None),
            ("socks5h://[::1]:9/", "::1", 9, None),
            ("http://[::1]", "::1", 80, None),
            ("http://m%C3%A9:p@s:s/%2F#@a:3128", "a", 3128, Some(("mé".into(), "p@s:s//#".into()))),
        ] {
            let proxy = Proxy::parse(url).unwrap();
            assert_eq!((&*proxy.host, proxy.port, proxy.login), (host, port, login));
        }
        for url in ["a:1", "https://a", "http://", "http://a:0", "http://me:hunter2", "http://a/b"]
            .into_iter()
            .chain(["http://::1", "socks5://me@a", "http://me:%ff@a"])
        {
            assert!(Proxy::parse(url).is_err(), "{url}");
        }
    }

    async fn tunnel_with_answer(answer: &[u8], host: &str) -> Result<Vec<u8>> {
        let stream = tokio::io::join(answer, tokio::io::sink());
        let mut stream = Proxy::parse("http://a").unwrap().tunnel(stream, host, 1).await?;
        let mut rest = Vec::new();
        stream.read_to_end(&mut rest).await.unwrap();
        Ok(rest)
    }

    #[tokio::test]
    async fn nothing_is_read_past_the_blank_line() {
        for answer in ["HTTP/1.1 200 OK\r\nA: b\r\n\r\nrest", "HTTP/1.0 200\n\nrest"] {
            assert_eq!(tunnel_with_answer(answer.as_bytes(), "b").await.unwrap(), b"rest");
        }
    }

    #[tokio::test]
    async fn an_endless_answer_and_a_name_with_a_line_break_are_refused() {
        let endless = format!("HTTP/1.1 200 OK\r\nA: {}", "b".repeat(1 << 20));
        for (answer, host, cause) in [
            (&*endless, "b", "over 16 KiB"),
            ("SSH-2.0", "b", "did not answer in HTTP"),
            ("HTTP/1.1 200 OK\r\n\r\n", "b\r\nX: y", "no host name"),
        ] {
            let error = tunnel_with_answer(answer.as_bytes(), host).await.unwrap_err();
            assert!(error.to_string().contains(cause), "{error}");
        }
    }
}
