package ledger

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"time"

	"oath/gitjournal"
	"oath/policy"
	"oath/policy/principal"
	"oath/store/lang/core"
)

// SchemaVersion is the version of this package's format that new entries have.
const SchemaVersion = 2

func (e *Entry) fields() []gitjournal.Field {
	var fields []gitjournal.Field
	add := func(key, value string, present bool) {
		if present {
			fields = append(fields, gitjournal.Field{Key: key, Value: value})
		}
	}
	text := func(key, value string) { add(key, value, value != "") }
	number := func(key string, n uint64) { add(key, strconv.FormatUint(n, 10), n != 0) }
	hash := func(key string, h core.Hash) { add(key, h.String(), !h.IsZero()) }

	text("Schema", strconv.Itoa(e.Schema))
	text("Status", string(e.Status))
	text("Name", e.Name)
	number("Name-Link", e.Link)
	hash("Object", e.Object)
	hash("Parent", e.Parent)
	number("Parent-Revision", e.Revision)
	add("Renames", "true", e.Renames)
	text("Level", string(e.Level))
	for _, ground := range e.Grounds {
		text("Ground", string(ground))
	}
	number("Pending", e.Pending)
	number("Consent", e.Consent)
	number("Restores", e.Restores)
	text("From", e.From)
	text("To", e.To)
	number("Together", e.Together)
	add("Provenance", "true", e.Provenance)
	if !e.Key.IsZero() {
		text("Key", e.Key.String())
	}
	number("Since", e.Since)
	text("Signature", hex.EncodeToString(e.Signature))
	text("Key-Signature", hex.EncodeToString(e.KeySignature))
	hash("Other", e.Other)
	text("Revoked-Token", e.Token)
	hash("Context", e.Context)
	text("Principal", e.By.Name)
	text("Auth", string(e.By.Auth))
	add("Issuer", e.By.Issuer.String(), !e.By.Issuer.IsZero())
	text("Token", e.By.TokenID)
	add("Guest", "true", e.Guest)
	add("Request", e.Request.String(), e.Request != gitjournal.Digest{})
	if e.Envelope != nil {
		envelope, signature := e.Envelope.Text()
		text("Envelope", envelope)
		text("Envelope-Signature", signature)
	}
	if e.Origin != nil {
		number("Imported-Seq", e.Origin.Seq)
		text("Imported-Time", e.Origin.Time.UTC().Format(time.RFC3339))
	}
	return fields
}

// ParseEntry reads the store's trailers. An entry of the journal's own has none.
func ParseEntry(raw *gitjournal.Entry) (*Entry, error) {
	e := &Entry{Seq: raw.Seq, Time: raw.Time, Commit: raw.Commit, Kind: Kind(raw.Kind), Note: raw.Body}
	if raw.Own() {
		e.Status, e.Note = StatusRecorded, raw.Subject
		return e, nil
	}
	switch version := raw.Field("Schema"); version {
	case "1":
		e.Schema = 1
	case "2":
		e.Schema = 2
	case "":
		return nil, fmt.Errorf("entry %d is not an entry of a team store", raw.Seq)
	default:
		return nil, fmt.Errorf("entry %d has the store format %.20q, which needs a newer oath", raw.Seq, version)
	}
	for _, field := range raw.Fields {
		if err := e.set(field, raw); err != nil {
			return nil, fmt.Errorf("entry %d, trailer Oath-%s: %w", raw.Seq, field.Key, err)
		}
	}
	return e, nil
}

// set reads one trailer, and ignores one that it does not know. An audit still finds those, because
// Apply does not produce them.
func (e *Entry) set(field gitjournal.Field, raw *gitjournal.Entry) (err error) {
	switch value := field.Value; field.Key {
	case "Status":
		e.Status = Status(value)
	case "Name":
		e.Name = value
	case "Name-Link":
		if e.Link, err = strconv.ParseUint(value, 10, 64); err == nil && e.Link >= e.Seq {
			err = fmt.Errorf("%d is not an earlier entry", e.Link)
		}
	case "Object":
		e.Object, err = core.ParseHash(value)
	case "Parent":
		e.Parent, err = core.ParseHash(value)
	case "Parent-Revision":
		e.Revision, err = strconv.ParseUint(value, 10, 64)
	case "Level":
		e.Level = Level(value)
	case "Ground":
		e.Grounds = append(e.Grounds, policy.Rule(value))
	case "Pending":
		e.Pending, err = strconv.ParseUint(value, 10, 64)
	case "Consent":
		e.Consent, err = strconv.ParseUint(value, 10, 64)
	case "Restores":
		e.Restores, err = strconv.ParseUint(value, 10, 64)
	case "From":
		e.From = value
	case "To":
		e.To = value
	case "Together":
		e.Together, err = strconv.ParseUint(value, 10, 64)
	case "Provenance":
		e.Provenance, err = strconv.ParseBool(value)
	case "Key":
		e.Key, err = principal.ParseKey(value)
	case "Since":
		e.Since, err = strconv.ParseUint(value, 10, 64)
	case "Signature":
		e.Signature, err = principal.ParseSignature(value)
	case "Key-Signature":
		e.KeySignature, err = principal.ParseSignature(value)
	case "Other":
		e.Other, err = core.ParseHash(value)
	case "Revoked-Token":
		e.Token = value
	case "Context":
		e.Context, err = core.ParseHash(value)
	case "Principal":
		e.By.Name = value
	case "Auth":
		err = e.By.Auth.UnmarshalText([]byte(value))
	case "Issuer":
		e.By.Issuer, err = principal.ParseKey(value)
	case "Token":
		e.By.TokenID = value
	case "Renames":
		e.Renames, err = strconv.ParseBool(value)
	case "Guest":
		e.Guest, err = strconv.ParseBool(value)
	case "Request":
		err = e.Request.UnmarshalText([]byte(value))
	case "Envelope":
		e.Envelope = new(principal.Signed)
		*e.Envelope, err = principal.ParseSigned(value, raw.Field("Envelope-Signature"))
	case "Imported-Seq":
		e.Origin = new(Origin)
		if e.Origin.Seq, err = strconv.ParseUint(value, 10, 64); err == nil {
			e.Origin.Time, err = time.Parse(time.RFC3339, raw.Field("Imported-Time"))
		}
	}
	return err
}
