//go:build !linux

package server

import "net/netip"

func socketOwner(own, peer netip.AddrPort) *uint32 { return nil }
