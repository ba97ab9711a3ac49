package server

import (
	"encoding/binary"
	"net/netip"

	"golang.org/x/sys/unix"
)

// socketID is the kernel's inet_diag_sockid. Its ports are big-endian.
type socketID struct {
	Port, PeerPort       [2]byte
	Address, PeerAddress [16]byte
	_                    uint32
	Cookie               uint64
}

// socketOwner returns the user who holds the TCP socket at own, which is connected to peer or, if that is
// zero, listens. It returns nil if there is none, or the kernel does not say. See sock_diag(7).
func socketOwner(own, peer netip.AddrPort) *uint32 {
	request := struct {
		Header           unix.NlMsghdr
		Family, Protocol uint8
		_                [6]byte
		ID               socketID
	}{Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP, ID: socketID{Cookie: ^uint64(0)}} // That cookie matches any.
	request.Header = unix.NlMsghdr{Len: uint32(binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	if own.Addr().Unmap().Is4() {
		request.Family = unix.AF_INET
	}
	binary.BigEndian.PutUint16(request.ID.Port[:], own.Port())
	binary.BigEndian.PutUint16(request.ID.PeerPort[:], peer.Port())
	copy(request.ID.Address[:], own.Addr().Unmap().AsSlice())
	copy(request.ID.PeerAddress[:], peer.Addr().Unmap().AsSlice())

	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil
	}
	defer func() { _ = unix.Close(fd) }() // Nothing is left to send.
	var reply struct {
		Header      unix.NlMsghdr
		_           [4]byte
		ID          socketID
		_           [3]uint32
		User, Inode uint32
	}
	message, err := binary.Append(nil, binary.NativeEndian, request)
	if err == nil {
		_, err = unix.Write(fd, message)
	}
	if message = make([]byte, binary.Size(reply)); err == nil {
		_, err = unix.Read(fd, message)
	}
	if err == nil {
		_, err = binary.Decode(message, binary.NativeEndian, &reply)
	}
	// The kernel falls back on a listener at that port, and gives a closed socket, which has no inode, to root.
	if err != nil || reply.Header.Type != unix.SOCK_DIAG_BY_FAMILY || reply.ID.PeerPort != request.ID.PeerPort || reply.Inode == 0 {
		return nil
	}
	return &reply.User
}
