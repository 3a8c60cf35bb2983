module gracchus/benches/peers/franz-go

go 1.26.8

require (
	github.com/twmb/franz-go v1.22.5
	golang.org/x/sys v0.51.0
)

require (
	github.com/klauspost/compress v1.21.0 // indirect
	github.com/pierrec/lz4/v4 v4.2.0 // indirect
	github.com/twmb/franz-go/pkg/kmsg v1.15.3 // indirect
)
