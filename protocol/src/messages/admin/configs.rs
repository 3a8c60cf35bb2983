//! DescribeConfigs, IncrementalAlterConfigs, AlterConfigs and ListConfigResources.

use crate::{ErrorCode, Secret, Throttle};

structures! {
    pub struct DescribeConfigsRequest {
        resources: Vec<DescribableResource>,
        include_synonyms: bool,
        include_documentation: bool [3..],
    }
    pub struct DescribableResource {
        resource_type: i8,
        resource_name: String,
        /// `None` asks for all.
        keys: Option<Vec<String>>,
    }

    pub struct DescribeConfigsResponse { throttle: Throttle<2>, results: Vec<DescribedResource> }
    pub struct DescribedResource {
        error: Option<ErrorCode>,
        message: Option<String>,
        resource_type: i8,
        resource_name: String,
        configs: Vec<DescribedConfig>,
    }
    pub struct DescribedConfig {
        name: String,
        value: Secret<Option<String>>,
        read_only: bool,
        source: i8,
        is_sensitive: bool,
        synonyms: Vec<ConfigSynonym>,
        config_type: i8 [3..],
        documentation: Option<String> [3..],
    }
    pub struct ConfigSynonym { name: String, value: Secret<Option<String>>, source: i8 }
}
request!(DescribeConfigs: DescribeConfigsRequest => DescribeConfigsResponse, 1..=4);

structures! {
    pub struct IncrementalAlterConfigsRequest {
        resources: Vec<AlterableResource>,
        validate_only: bool,
    }
    pub struct AlterableResource {
        resource_type: i8,
        resource_name: String,
        configs: Vec<AlterableConfig>,
    }
    pub struct AlterableConfig { name: String, operation: i8, value: Secret<Option<String>> }

    pub struct IncrementalAlterConfigsResponse {
        throttle: Throttle<0>,
        responses: Vec<AlteredResource>,
    }
    pub struct AlteredResource {
        error: Option<ErrorCode>,
        message: Option<String>,
        resource_type: i8,
        resource_name: String,
    }
}
request!(IncrementalAlterConfigs:
    IncrementalAlterConfigsRequest => IncrementalAlterConfigsResponse, 0..=1);

structures! {
    pub struct AlterConfigsRequest { resources: Vec<ReplacedResource>, validate_only: bool }
    pub struct ReplacedResource {
        resource_type: i8,
        resource_name: String,
        configs: Vec<ReplacingConfig>,
    }
    pub struct ReplacingConfig { name: String, value: Secret<Option<String>> }

    pub struct AlterConfigsResponse { throttle: Throttle<1>, responses: Vec<AlteredResource> }
}
request!(AlterConfigs: AlterConfigsRequest => AlterConfigsResponse, 0..=2);

structures! {
    /// Version 0 has no types, and lists the subscriptions to client metrics.
    pub struct ListConfigResourcesRequest { resource_types: Vec<i8> [1..] }

    pub struct ListConfigResourcesResponse {
        throttle: Throttle<0>,
        error: Option<ErrorCode>,
        config_resources: Vec<ListedResource>,
    }
    pub struct ListedResource { resource_name: String, resource_type: i8 [1..] }
}
request!(ListConfigResources: ListConfigResourcesRequest => ListConfigResourcesResponse, 0..=1,
    needs version 1 if |request| request.resource_types.iter().any(|it| *it != CLIENT_METRICS));

/// The type of resource that a subscription to client metrics is.
pub const CLIENT_METRICS: i8 = 16;
