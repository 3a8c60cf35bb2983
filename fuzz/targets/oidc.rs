//! A token endpoint's answer and the token inside it, a token file, and an assertion's template.
#![no_main]

use std::{env, fs, io, process};

use gracchus::Settings;
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};
use tokio::net::TcpListener;
use tokio::runtime::Builder;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [choice, content @ ..] = input else { return };
    let path = env::temp_dir().join(format!("gracchus-fuzz-{}.oidc", process::id()));
    fs::write(&path, content).unwrap();
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    let error = runtime.block_on(async {
        let (file, url) = (path.display(), serve(choice / 4, content.to_vec()).await);
        let login = match choice % 4 {
            0 => format!("token.endpoint.url=file:{file}"),
            1 => format!(
                "token.endpoint.url={url}\nassertion.template.file={file}\n\
                 assertion.private.key.file={file}"
            ),
            _ => format!("token.endpoint.url={url}\nclient.id=a\nclient.secret=hunter2"),
        };
        let login = String::from_iter(login.lines().map(|it| format!("sasl.oauthbearer.{it}\n")));
        let settings = Settings::from_properties(format!(
            "{login}bootstrap.servers=broker.test\nsecurity.protocol=SASL_PLAINTEXT\n\
             sasl.mechanism=OAUTHBEARER\nsasl.login.retry.backoff.max.ms=0"
        ));
        settings.unwrap().client().connector(|_, _| refusing_broker()).connect().await.unwrap_err()
    });
    fs::remove_file(&path).unwrap();
    // A panic in one of the client's tasks shows as a fatal error.
    assert!(!error.is_fatal() && error.to_string().contains("sasl.oauthbearer."), "{error}");
});

/// Answers one request on loopback, and gives the URL.
async fn serve(choice: u8, body: Vec<u8>) -> String {
    let status = [200, 400, 401, 503][usize::from(choice % 4)];
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        let (mut stream, _) = listener.accept().await?;
        stream.read_u8().await?;
        let head = format!("HTTP/1.1 {status} Status\r\ncontent-length: {}\r\n\r\n", body.len());
        stream.write_all(&[head.as_bytes(), &body].concat()).await?;
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
    });
    url
}

/// It speaks the oldest version of each API, and refuses every token.
async fn refusing_broker() -> io::Result<DuplexStream> {
    let (clients_end, mut stream) = tokio::io::duplex(1 << 16);
    tokio::spawn(async move {
        loop {
            let mut request = vec![0; stream.read_u32().await? as usize];
            stream.read_exact(&mut request).await?;
            let answer: &[u8] = match request[..4] {
                // ApiVersions, which lists SaslHandshake and SaslAuthenticate, and then those two.
                [0, 18, 0, 0] => &[0, 0, 0, 0, 0, 2, 0, 17, 0, 1, 0, 1, 0, 36, 0, 0, 0, 0],
                [0, 17, ..] => &[0, 0, 0, 0, 0, 0],
                [0, 36, ..] => &[0, 58, 0xff, 0xff, 0, 0, 0, 0],
                _ => return io::Result::Ok(()),
            };
            stream.write_u32(4 + answer.len() as u32).await?;
            stream.write_all(&[&request[4..8], answer].concat()).await?;
        }
    });
    Ok(clients_end)
}
