//! DescribeClientQuotas and AlterClientQuotas.

use crate::{ErrorCode, Float, Throttle};

structures! {
    /// A part without a name stands for the default of its type.
    pub struct EntityPart { entity_type: String, entity_name: Option<String> }

    pub struct DescribeClientQuotasRequest { components: Vec<QuotaComponent>, strict: bool }
    pub struct QuotaComponent { entity_type: String, match_type: i8, _match: Option<String> }

    pub struct DescribeClientQuotasResponse {
        throttle: Throttle<0>,
        error: Option<ErrorCode>,
        message: Option<String>,
        entries: Option<Vec<DescribedQuotas>>,
    }
    pub struct DescribedQuotas { entity: Vec<EntityPart>, values: Vec<QuotaValue> }
    pub struct QuotaValue { key: String, value: Float }
}
request!(DescribeClientQuotas: DescribeClientQuotasRequest => DescribeClientQuotasResponse, 0..=1);

structures! {
    pub struct AlterClientQuotasRequest { entries: Vec<AlterableQuotas>, validate_only: bool }
    pub struct AlterableQuotas { entity: Vec<EntityPart>, ops: Vec<QuotaOperation> }
    pub struct QuotaOperation { key: String, value: Float, remove: bool }

    pub struct AlterClientQuotasResponse { throttle: Throttle<0>, entries: Vec<AlteredQuotas> }
    pub struct AlteredQuotas {
        error: Option<ErrorCode>,
        message: Option<String>,
        entity: Vec<EntityPart>,
    }
}
request!(AlterClientQuotas: AlterClientQuotasRequest => AlterClientQuotasResponse, 0..=1);
