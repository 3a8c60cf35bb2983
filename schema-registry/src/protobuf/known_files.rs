//! The imports that registries know by themselves, so that no schema has a reference to them. Those
//! under `google/protobuf` come with `protox`.

/// The text of such a file, which has only what reading and writing need.
pub fn text(path: &str) -> Option<String> {
    let (directory, file) = path.strip_suffix(".proto")?.rsplit_once('/')?;
    let body = match (directory, file) {
        ("confluent", "meta") => {
            let options = [
                ("File", "file"),
                ("Message", "message"),
                ("Field", "field"),
                ("Enum", "enum"),
                ("EnumValue", "enum_value"),
            ];
            let extend = |(of, name)| {
                format!("extend google.protobuf.{of}Options {{ Meta {name}_meta = 1088; }}")
            };
            [
                import("descriptor"),
                message("Meta", "string doc; map<string, string> params; repeated string tags; repeated Rule rules"),
                message("Rule", "string name; string doc; string expr; string sql"),
                options.map(extend).concat(),
            ]
            .concat()
        }
        ("confluent/type", "decimal") => {
            message("Decimal", "bytes value; uint32 precision; int32 scale")
        }
        ("confluent/type", "variant") => message("Variant", "bytes metadata; bytes value"),
        ("confluent/types", "decimal") => r#"import public "confluent/type/decimal.proto";"#.into(),
        ("google/type", file) => google_type(file)?,
        _ => return None,
    };
    Some(format!(r#"syntax = "proto3"; package {}; {body}"#, directory.replace('/', ".")))
}

fn google_type(file: &str) -> Option<String> {
    Some(match file {
        "calendar_period" => symbols(
            "CalendarPeriod",
            "CALENDAR_PERIOD_UNSPECIFIED DAY WEEK FORTNIGHT MONTH QUARTER HALF YEAR",
        ),
        "color" => {
            import("wrappers")
                + &message(
                    "Color",
                    "float red; float green; float blue; google.protobuf.FloatValue alpha",
                )
        }
        "date" => message("Date", "int32 year; int32 month; int32 day"),
        "datetime" => {
            let local = fields(
                "int32 year; int32 month; int32 day; int32 hours; int32 minutes; int32 seconds; int32 nanos",
            );
            let offset = "oneof time_offset { google.protobuf.Duration utc_offset = 8; TimeZone time_zone = 9; }";
            let zone = message("TimeZone", "string id; string version");
            format!("{} message DateTime {{ {local} {offset} }} {zone}", import("duration"))
        }
        "dayofweek" => symbols(
            "DayOfWeek",
            "DAY_OF_WEEK_UNSPECIFIED MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY SUNDAY",
        ),
        "expr" => {
            message("Expr", "string expression; string title; string description; string location")
        }
        "fraction" => message("Fraction", "int64 numerator; int64 denominator"),
        "latlng" => message("LatLng", "double latitude; double longitude"),
        "money" => message("Money", "string currency_code; int64 units; int32 nanos"),
        "month" => symbols(
            "Month",
            "MONTH_UNSPECIFIED JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER \
             NOVEMBER DECEMBER",
        ),
        "postal_address" => message(
            "PostalAddress",
            "int32 revision; string region_code; string language_code; string postal_code; \
             string sorting_code; string administrative_area; string locality; string sublocality; \
             repeated string address_lines; repeated string recipients; string organization",
        ),
        "quaternion" => message("Quaternion", "double x; double y; double z; double w"),
        "timeofday" => {
            message("TimeOfDay", "int32 hours; int32 minutes; int32 seconds; int32 nanos")
        }
        _ => return None,
    })
}

fn import(well_known: &str) -> String {
    format!(r#"import "google/protobuf/{well_known}.proto";"#)
}

fn message(name: &str, list: &str) -> String {
    format!("message {name} {{ {} }}", fields(list))
}

/// Numbers them from 1.
fn fields(list: &str) -> String {
    list.split(';').zip(1..).map(|(field, number)| format!("{field} = {number};")).collect()
}

/// Numbers them from 0.
fn symbols(name: &str, list: &str) -> String {
    let symbols = list.split(' ').zip(0..).map(|(symbol, number)| format!("{symbol} = {number};"));
    format!("enum {name} {{ {} }}", String::from_iter(symbols))
}
