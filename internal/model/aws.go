package model

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"threadsmith/internal/secrets"
)

// Bedrock returns the upstream for Amazon Bedrock, and its region. An address replaces the region's own.
// Without an API key it signs requests, with whatever credentials the AWS tools would find.
func (c Cloud) Bedrock(ctx context.Context, address string) (upstream Upstream, region string, err error) {
	settings, err := awsconfig.LoadDefaultConfig(ctx, c.awsOptions)
	if err != nil {
		return upstream, "", fmt.Errorf("the AWS settings cannot be read: %w", err)
	}
	region = cmp.Or(settings.Region, "us-east-1")
	if err := CheckName("AWS_REGION", region); err != nil {
		return upstream, "", err
	}
	upstream = Upstream{API: Bedrock, Credential: signer{settings.Credentials, region, c.Secrets}}
	if key := c.Env["AWS_BEARER_TOKEN_BEDROCK"]; key != "" {
		upstream.Credential = Bearer(key)
	}
	address = cmp.Or(address, c.Env["AWS_ENDPOINT_URL_BEDROCK_RUNTIME"], "https://bedrock-runtime."+region+".amazonaws.com")
	upstream.URL, err = ParseURL("the address of Bedrock", address)
	return upstream, region, err
}

// awsOptions passes on the variables that the config may set, since the library reads only the bridge's own.
func (c Cloud) awsOptions(options *awsconfig.LoadOptions) error {
	options.Region = cmp.Or(c.Env["AWS_REGION"], c.Env["AWS_DEFAULT_REGION"])
	options.SharedConfigProfile = c.Env["AWS_PROFILE"]
	if id := c.Env["AWS_ACCESS_KEY_ID"]; id != "" && options.SharedConfigProfile == "" {
		options.Credentials = credentials.NewStaticCredentialsProvider(id, c.Env["AWS_SECRET_ACCESS_KEY"], c.Env["AWS_SESSION_TOKEN"])
	}
	return nil
}

// signer signs with Signature Version 4.
type signer struct {
	credentials aws.CredentialsProvider
	region      string
	known       *secrets.Set
}

func (s signer) Authorize(request *http.Request, body []byte) error {
	keys, err := s.credentials.Retrieve(request.Context())
	if err != nil {
		return err
	}
	s.known.Add(keys.SecretAccessKey, keys.SessionToken)
	digest := fmt.Sprintf("%x", sha256.Sum256(body))
	return v4.NewSigner().SignHTTP(request.Context(), keys, request, digest, "bedrock", s.region, time.Now())
}
