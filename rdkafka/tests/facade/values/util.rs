use std::panic::catch_unwind;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rdkafka::Timestamp;
use rdkafka::util::*;

use crate::support::block_on;

const SECOND: Duration = Duration::from_secs(1);

#[test]
fn timeouts_convert_compare_and_subtract() {
    assert_eq!(Timeout::from(SECOND), Timeout::After(SECOND));
    assert_eq!(Timeout::from(Some(SECOND)), Timeout::After(SECOND));
    assert_eq!(Timeout::from(None), Timeout::Never);
    assert!(Timeout::After(Duration::MAX) < Timeout::Never);

    let minus = |mut left: Timeout, right: Timeout| {
        catch_unwind(move || {
            left -= right;
            left
        })
        .ok()
    };
    assert_eq!(minus((3 * SECOND).into(), SECOND.into()), Some((2 * SECOND).into()));
    assert_eq!(minus(Timeout::Never, SECOND.into()), Some(Timeout::Never));
    assert_eq!(minus(SECOND.into(), (2 * SECOND).into()), None);
    assert_eq!(minus(SECOND.into(), Timeout::Never), None);
    assert_eq!(minus(Timeout::Never, Timeout::Never), None);
}

#[test]
fn times_are_whole_milliseconds_since_1970() {
    let time = UNIX_EPOCH + Duration::from_micros(7_999);
    assert_eq!(millis_to_epoch(time), 7);
    assert_eq!(millis_to_epoch(UNIX_EPOCH - SECOND), 0);
    assert_eq!(Timestamp::from(time), Timestamp::CreateTime(7));
    assert_eq!(Timestamp::from(-1), Timestamp::CreateTime(-1));

    let before = millis_to_epoch(SystemTime::now());
    let (now, stamp) = (current_time_millis(), Timestamp::now());
    assert!(before <= now && Timestamp::CreateTime(now) <= stamp);
    assert!(matches!(stamp, Timestamp::CreateTime(_)));
}

#[test]
fn only_minus_one_is_no_time() {
    for clock in [Timestamp::CreateTime, Timestamp::LogAppendTime] {
        assert_eq!([-2, -1, 0].map(|at| clock(at).to_millis()), [Some(-2), None, Some(0)]);
    }
    assert_eq!(Timestamp::NotAvailable.to_millis(), None);
}

#[test]
fn the_version_is_librdkafkas() {
    assert_eq!(get_rdkafka_version(), (0x021000ff, "2.16.0".into()));
}

#[test]
#[allow(unsafe_code)]
fn an_opaque_value_comes_back_from_its_pointer() {
    fn there_and_back<T: IntoOpaque>(value: T) -> T {
        // SAFETY: The pointer is fresh from `into_ptr`.
        unsafe { T::from_ptr(value.into_ptr()) }
    }
    assert!(().into_ptr().is_null());
    assert_eq!(there_and_back(usize::MAX), usize::MAX);
    assert_eq!(*there_and_back(Box::new("boxed")), "boxed");
    let shared = Arc::new(5);
    let returned = there_and_back(shared.clone());
    assert!(Arc::ptr_eq(&shared, &returned));
    assert_eq!(Arc::strong_count(&shared), 2);
}

#[test]
fn the_default_runtime_runs_tasks_and_timers() {
    let (pause, began) = (Duration::from_millis(20), std::time::Instant::now());
    let (done, is_done) = futures_channel::oneshot::channel();
    block_on(async {
        DefaultRuntime::spawn(async move {
            DefaultRuntime::delay_for(pause).await;
            done.send(began.elapsed()).unwrap();
        });
        assert!(is_done.await.unwrap() >= pause);
    });
}
