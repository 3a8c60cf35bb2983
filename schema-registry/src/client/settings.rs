//! The settings of a [`Registry`](super::Registry), under the keys of Confluent's clients.
//!
//! No message quotes a value, since any of them may be a secret.

use std::time::Duration;

use gracchus::__private::RegistryKeys;
use gracchus::Settings;

use super::RegistryBuilder;
use super::login::Login;
use crate::{Error, ErrorKind, Framing, Result, SchemaChoice, SubjectStrategy};

/// What readers and writers start from.
pub(crate) struct Defaults {
    pub choice: SchemaChoice,
    /// Set if the settings also say to register. Java then does so in silence, and Python refuses.
    pub is_choice_in_doubt: bool,
    pub normalizes: bool,
    /// For keys, and for values.
    pub strategies: [SubjectStrategy; 2],
    pub framings: [Framing; 2],
    pub validates_json: Option<bool>,
    pub latest_ttl: Duration,
    pub cache_capacity: usize,
    /// Why the settings for writing cannot be followed. A program that only reads need not care.
    pub bar_to_writing: Option<Error>,
}

impl Default for Defaults {
    fn default() -> Self {
        Self {
            choice: SchemaChoice::default(),
            is_choice_in_doubt: false,
            normalizes: false,
            strategies: Default::default(),
            framings: Default::default(),
            validates_json: None,
            latest_ttl: Duration::from_secs(60),
            cache_capacity: 1000,
            bar_to_writing: None,
        }
    }
}

#[derive(Clone, Copy)]
struct Keys<'a>(RegistryKeys<'a>);

impl RegistryBuilder {
    /// As [`Registry::from_settings`](crate::Registry::from_settings). Later calls win over the settings.
    pub fn from_settings(settings: &Settings) -> Result<Self> {
        let keys = Keys(RegistryKeys(settings));
        let mut builder = Self::new(keys.required("schema.registry.url")?);
        builder = builder.tls(keys.0.tls().map_err(Error::config)?);
        builder.login = keys.login()?.map(Ok);
        for (key, header) in [
            ("bearer.auth.logical.cluster", "target-sr-cluster"),
            ("bearer.auth.identity.pool.id", "Confluent-Identity-Pool-Id"),
        ] {
            builder =
                keys.text(key)?.into_iter().fold(builder, |it, value| it.header(header, value));
        }
        builder = keys.request_timeout()?.into_iter().fold(builder, Self::request_timeout);
        builder = keys.latest_ttl()?.into_iter().fold(builder, Self::latest_ttl);
        builder = keys.number("cache.capacity")?.into_iter().fold(builder, Self::cache_capacity);
        builder.defaults.validates_json = keys.flag("json.fail.invalid.schema")?;
        builder.defaults.bar_to_writing = keys.configure_writing(&mut builder.defaults).err();
        match keys.proxy()? {
            #[cfg(feature = "proxy")]
            Some(url) => Ok(builder.proxy(url)),
            #[cfg(not(feature = "proxy"))]
            Some(_) => Err(Error::lacks_feature("proxies, which the settings ask for", "proxy")),
            None => Ok(builder),
        }
    }
}

impl<'a> Keys<'a> {
    fn login(self) -> Result<Option<Login>> {
        const BASIC: &str = "basic.auth.credentials.source";
        const BEARER: &str = "bearer.auth.credentials.source";
        const USER_INFO: &str = "basic.auth.user.info";
        const TOKEN: &str = "bearer.auth.token";
        const ENDPOINT: &str = "bearer.auth.issuer.endpoint.url";
        let implied = |key, source| Ok::<_, Error>(self.text(key)?.map(|_| source));
        let basic = self.word(BASIC, &["URL", "USER_INFO", "SASL_INHERIT"])?;
        let bearer =
            self.word(BEARER, &["STATIC_TOKEN", "OAUTHBEARER", "SASL_OAUTHBEARER_INHERIT"])?;
        let (basic, bearer) = match (basic, bearer) {
            (None, None) => (
                implied(USER_INFO, "USER_INFO")?,
                implied(ENDPOINT, "OAUTHBEARER")?.or(implied(TOKEN, "STATIC_TOKEN")?),
            ),
            named => named,
        };
        let login = match (basic.filter(|source| *source != "URL"), bearer) {
            (None, None) => return Ok(None),
            (Some(_), Some(_)) => Err(Error::config(
                "the settings have both basic.auth and bearer.auth; keep one of them",
            )),
            (Some("USER_INFO"), _) => match self.required(USER_INFO)? {
                both if both.contains(':') => Login::basic(both.as_bytes()),
                _ => Err(Error::config(format_args!("{USER_INFO}: expected USER:PASSWORD"))),
            },
            (Some(_), _) => match self.0.sasl_login().map_err(Error::config)? {
                Some((user, password)) => Login::basic(format!("{user}:{password}").as_bytes()),
                None => Err(Error::config(format_args!(
                    "{BASIC} needs a SASL user and password to inherit"
                ))),
            },
            (_, Some("STATIC_TOKEN")) => Login::bearer(self.required(TOKEN)?),
            #[cfg(feature = "oidc")]
            (_, Some("OAUTHBEARER")) => {
                let oidc = gracchus::sasl::Oidc::new(self.required(ENDPOINT)?)
                    .client_id(self.required("bearer.auth.client.id")?)
                    .client_secret(self.required("bearer.auth.client.secret")?)
                    // As in Java, the provider is trusted as the registry is.
                    .tls(self.0.tls().map_err(Error::config)?);
                Login::oidc(
                    self.text("bearer.auth.scope")?
                        .into_iter()
                        .fold(oidc, |it, scope| it.scope(scope)),
                )
            }
            #[cfg(feature = "oidc")]
            (_, Some(_)) => Login::oidc(self.0.sasl_oidc().map_err(Error::config)?),
            #[cfg(not(feature = "oidc"))]
            (_, Some(_)) => Err(Error::lacks_feature("OIDC, which bearer.auth asks for", "oidc")),
        };
        login.map(Some)
    }

    fn proxy(self) -> Result<Option<String>> {
        let Some(host) = self.text("schema.registry.proxy.host")? else {
            return Ok(self.text("proxy.url")?.map(str::to_owned));
        };
        Ok(Some(format!("http://{host}:{}", self.required("schema.registry.proxy.port")?)))
    }

    fn request_timeout(self) -> Result<Option<Duration>> {
        let millis =
            [self.number("http.connect.timeout.ms")?, self.number("http.read.timeout.ms")?];
        // In Java, 0 sets no limit.
        let limit = |millis: usize| {
            if millis == 0 { Duration::MAX } else { Duration::from_millis(millis as u64) }
        };
        Ok(millis.into_iter().flatten().map(limit).reduce(Duration::saturating_add))
    }

    fn latest_ttl(self) -> Result<Option<Duration>> {
        let parse = |text: &str| match text {
            "-1" => Some(Duration::MAX),
            _ => text.parse().ok().map(Duration::from_secs),
        };
        let ttl = |key| self.parsed(key, "a whole number of seconds, or -1", parse);
        Ok(ttl("latest.cache.ttl.sec")?.or(ttl("cache.latest.ttl.sec")?))
    }

    fn configure_writing(self, defaults: &mut Defaults) -> Result<()> {
        if self.text("use.latest.with.metadata")?.is_some() {
            let message =
                "use.latest.with.metadata is not supported; name the schema in use.schema.id";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let id = self.parsed("use.schema.id", "a whole number", |text| text.parse().ok())?;
        let chosen = match (id.filter(|id| *id >= 0), self.flag("use.latest.version")?) {
            (Some(id), _) => Some(SchemaChoice::Id(id)),
            (None, Some(true)) => Some(SchemaChoice::Latest),
            _ => None,
        };
        let registers = self.flag("auto.register.schemas")? != Some(false);
        defaults.choice =
            chosen.unwrap_or(if registers { SchemaChoice::Register } else { SchemaChoice::LookUp });
        defaults.is_choice_in_doubt = registers && chosen.is_some();
        defaults.normalizes = self.flag("normalize.schemas")?.unwrap_or(false);
        for (index, part) in ["key", "value"].into_iter().enumerate() {
            defaults.strategies[index] = self.strategy(part)?;
            let classes = ["PrefixSchemaIdSerializer", "HeaderSchemaIdSerializer"];
            if self.word(&format!("{part}.schema.id.serializer"), &classes)? == Some(classes[1]) {
                defaults.framings[index] = Framing::Header;
            }
        }
        Ok(())
    }

    fn strategy(self, part: &str) -> Result<SubjectStrategy> {
        let classes = [
            "TopicNameStrategy",
            "RecordNameStrategy",
            "TopicRecordNameStrategy",
            "AssociatedNameStrategy",
        ];
        let class = self.word(&format!("{part}.subject.name.strategy"), &classes)?;
        let word = self.word(
            "subject.name.strategy.type",
            &["TOPIC", "RECORD", "TOPIC_RECORD", "ASSOCIATED"],
        )?;
        Ok(match class.or(word) {
            Some("RecordNameStrategy" | "RECORD") => SubjectStrategy::Record,
            Some("TopicRecordNameStrategy" | "TOPIC_RECORD") => SubjectStrategy::TopicAndRecord,
            Some("AssociatedNameStrategy" | "ASSOCIATED") => {
                self.word("subject.name.strategy.fallback.type", &["TOPIC"])?;
                let cluster = self.text("subject.name.strategy.kafka.cluster.id")?;
                SubjectStrategy::Associated(cluster.map(str::to_owned))
            }
            _ => SubjectStrategy::Topic,
        })
    }

    fn text(self, key: &str) -> Result<Option<&'a str>> {
        self.parsed(key, "", Some)
    }

    fn required(self, key: &str) -> Result<&'a str> {
        self.text(key)?.ok_or_else(|| Error::config(format_args!("{key} is not set")))
    }

    fn number(self, key: &str) -> Result<Option<usize>> {
        self.parsed(key, "a whole number", |text| text.parse().ok())
    }

    fn flag(self, key: &str) -> Result<Option<bool>> {
        Ok(self.word(key, &["true", "false"])?.map(|word| word == "true"))
    }

    /// In any letter case. Of a Java class, the package is left out, as shaded jars change it.
    fn word(self, key: &str, words: &[&'static str]) -> Result<Option<&'static str>> {
        self.parsed(key, &format!("one of {}", words.join(", ")), |text| {
            let name = text.rsplit('.').next()?;
            words.iter().copied().find(|word| word.eq_ignore_ascii_case(name))
        })
    }

    fn parsed<T>(
        self,
        key: &str,
        expected: &str,
        parse: impl FnOnce(&'a str) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some((label, text)) = self.0.get(key).map_err(Error::config)? else { return Ok(None) };
        parse(text.trim())
            .map(Some)
            .ok_or_else(|| Error::config(format_args!("{label}: expected {expected}")))
    }
}
