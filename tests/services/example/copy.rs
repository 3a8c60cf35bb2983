//! One process of the example service.

use std::fs::File;
use std::process::Stdio;

use test_support::kafka::{built_example, eventually, patiently};
use test_support::programs::signal;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::process::{Child, Command};

use super::Service;

pub struct ServiceCopy {
    process: Child,
    address: String,
}

impl ServiceCopy {
    pub async fn start(service: &Service<'_>) -> Self {
        let output = File::options().create(true).append(true).open(&service.output).unwrap();
        let mut command = Command::new(built_example("service").await);
        command.env_clear().envs([
            ("KAFKA_BOOTSTRAP_SERVERS", service.kafka.bootstrap()),
            ("KAFKA_GROUP_ID", &service.group),
            ("KAFKA_SESSION_TIMEOUT_MS", "4000"),
            ("KAFKA_HEARTBEAT_INTERVAL_MS", "100"),
            ("KAFKA_AUTO_COMMIT_INTERVAL_MS", "200"),
            ("ORDERS", &service.orders.name),
            ("DEAD_LETTERS", &service.dead.name),
            ("LISTEN", "127.0.0.1:0"),
        ]);
        command.stdin(Stdio::null()).stdout(output).stderr(Stdio::piped()).kill_on_drop(true);
        let mut process = command.spawn().unwrap();
        let mut log = BufReader::new(process.stderr.take().unwrap()).lines();
        let address = loop {
            let line = log.next_line().await.unwrap().expect("the service has ended");
            match line.strip_prefix("Serving http://") {
                Some(address) => break address.to_owned(),
                None => println!("{line}"),
            }
        };
        tokio::spawn(async move {
            while let Ok(Some(line)) = log.next_line().await {
                println!("{line}");
            }
        });
        Self { process, address }
    }

    /// Waits until it is ready and has records waiting, so that ending it interrupts something.
    pub async fn wait_for_work(&self) {
        eventually("a copy to be at work", async || {
            assert!(self.get("/healthz").await.starts_with("HTTP/1.1 200"));
            let metrics = self.get("/metrics").await;
            let is_above_zero =
                |name| metrics.lines().any(|line| line.starts_with(name) && !line.ends_with(" 0"));
            self.get("/readyz").await.ends_with("\r\n\r\nok\n")
                && is_above_zero("gracchus_handler_records_total")
                && is_above_zero("gracchus_handler_waiting_records")
        })
        .await;
    }

    pub async fn terminate(mut self) {
        assert!(signal("TERM", self.process.id().unwrap()));
        assert!(patiently("a clean stop", self.process.wait()).await.unwrap().success());
    }

    pub async fn kill(mut self) {
        assert_eq!(self.process.try_wait().unwrap(), None);
        self.process.kill().await.unwrap();
    }

    async fn get(&self, path: &str) -> String {
        let (mut socket, mut response) =
            (TcpStream::connect(&self.address).await.unwrap(), String::new());
        let request = format!("GET {path} HTTP/1.1\r\nhost: test\r\nconnection: close\r\n\r\n");
        socket.write_all(request.as_bytes()).await.unwrap();
        socket.read_to_string(&mut response).await.unwrap();
        response
    }
}
