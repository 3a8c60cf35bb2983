//! An HTTP server on loopback that stands in for a cloud's, or for a schema registry.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

#[derive(Debug, Clone)]
pub struct Request {
    pub method: String,
    pub path: String,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    /// Those of the query and of a form.
    pub parameters: BTreeMap<String, String>,
    pub body: String,
}

pub struct Server {
    pub address: String,
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    /// `answer` gives a status and a body. The status 0 hangs up without an answer.
    pub fn start(answer: impl Fn(&Request) -> (u16, String) + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let seen = requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let Ok(request) = read(&stream) else { continue };
                let (status, body) = answer(&request);
                seen.lock().unwrap().push(request);
                if status != 0 {
                    let length = body.len();
                    let head = format!(
                        "HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: {length}\r\n\
                         Content-Type: application/json\r\nMetadata-Flavor: Google\r\n\r\n"
                    );
                    drop(stream.write_all((head + &body).as_bytes()));
                }
            }
        });
        Self { url: format!("http://{address}"), address, requests }
    }

    pub fn always(status: u16, body: impl ToString) -> Self {
        let body = body.to_string();
        Self::start(move |_| (status, body.clone()))
    }

    /// Those that came since the last call.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

fn read(stream: &TcpStream) -> io::Result<Request> {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
    let (first, headers) = head.split_first().ok_or(io::ErrorKind::UnexpectedEof)?;
    let headers = headers.iter().filter_map(|line| line.split_once(": "));
    let headers = BTreeMap::from_iter(headers.map(|(name, it)| (name.to_lowercase(), it.into())));
    let length = headers.get("content-length").map_or(0, |it: &String| it.parse().unwrap());
    let body = io::read_to_string(reader.take(length))?;

    let words = Vec::from_iter(first.split(' '));
    let (path, query) = words[1].split_once('?').unwrap_or((words[1], ""));
    let form = if body.starts_with('{') { "" } else { &body };
    let pairs = [query, form].into_iter().flat_map(|text| form_urlencoded::parse(text.as_bytes()));
    let parameters = pairs.map(|(name, value)| (name.into(), value.into())).collect();
    Ok(Request { method: words[0].into(), path: path.into(), headers, parameters, body })
}
