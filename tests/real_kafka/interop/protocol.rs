//! The ways in which a group shares out partitions, as each client spells them.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    Range,
    RoundRobin,
    Sticky,
    CooperativeSticky,
    Kip848,
}

impl Protocol {
    pub fn is_classic(self) -> bool {
        self != Self::Kip848
    }

    pub fn is_sticky(self) -> bool {
        !matches!(self, Self::Range | Self::RoundRobin)
    }

    pub fn java_group_protocol(self) -> &'static str {
        if self.is_classic() { "classic" } else { "consumer" }
    }

    pub fn java_assignor(self) -> Option<String> {
        self.is_classic().then(|| format!("org.apache.kafka.clients.consumer.{self:?}Assignor"))
    }

    pub fn librdkafka_assignor(self) -> &'static str {
        match self {
            Self::Range => "range",
            Self::RoundRobin => "roundrobin",
            Self::CooperativeSticky => "cooperative-sticky",
            Self::Sticky | Self::Kip848 => panic!("kcat lacks {self:?}"),
        }
    }
}
