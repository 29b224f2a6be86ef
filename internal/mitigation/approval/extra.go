package approval

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"strings"

	"whyslow.dev/whyslow/api/v1alpha1"
)

// encryptedKey is the one key of a stored requester's extra claims. Any viewer can read a stamp, and on GKE a claim is a credential.
const encryptedKey = "whyslow.dev/encrypted"

func (s *Stamps) encrypted(ctx context.Context, requester v1alpha1.Requester) (v1alpha1.Requester, error) {
	if len(requester.Extra) == 0 {
		return requester, nil
	}
	box, err := s.box(ctx)
	if err != nil {
		return requester, err
	}
	claims, err := json.Marshal(requester.Extra)
	requester.Extra = map[string][]string{encryptedKey: {base64.RawURLEncoding.EncodeToString(box.Seal(nil, nil, claims, []byte(requester.Username)))}}
	return requester, err
}

// claimsOf also takes claims in the clear, as a live request has them and as 10cac72 stored them.
func (s *Stamps) claimsOf(ctx context.Context, requester v1alpha1.Requester) (claims map[string][]string, err error) {
	text, isEncrypted := requester.Extra[encryptedKey]
	if !isEncrypted {
		return requester.Extra, nil
	}
	box, err := s.box(ctx)
	if err != nil {
		return nil, err
	}
	data, err := base64.RawURLEncoding.DecodeString(strings.Join(text, ""))
	if err == nil {
		data, err = box.Open(nil, nil, data, []byte(requester.Username))
	}
	if err != nil || json.Unmarshal(data, &claims) != nil {
		return nil, refuse(ReasonNotApproved, "The stored claims of "+requester.Username+" were not written with the operator's present key.")
	}
	return claims, nil
}

func (s *Stamps) box(ctx context.Context) (cipher.AEAD, error) {
	secret, err := s.sign(ctx, encryptedKey)
	if err != nil {
		return nil, err
	}
	key := sha256.Sum256([]byte(secret))
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}
