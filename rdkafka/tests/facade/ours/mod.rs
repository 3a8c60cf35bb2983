mod admin;
mod client;
mod consumer;
mod producer;
mod values;
