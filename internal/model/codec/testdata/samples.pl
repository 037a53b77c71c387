# As samples.py.
use strict;
use Scalar::Util 'weaken';
use Storable qw(freeze nfreeze);

my ($id, undef, undef, $number) = @ARGV;
$number = int $number;
sub Stamp::STORABLE_freeze { return $_[0]{id}, $_[0]{parts} }
my $cart = bless {owner => $id}, 'Cart';
weaken($cart->{itself} = $cart);
my $value = {
    cart => $cart, again => $cart, "\x{20ac}" => \"$id\x{20ac}", long => $id x 9,
    list => bless([$number, -$number, $number + 0.5, 7, undef], 'Cart'), stamp => bless({id => $id, parts => [1]}, 'Stamp'),
};
printf "shuffled %s\n", unpack 'H*', nfreeze($value);
$Storable::canonical = 1;
printf "network %s\nnative %s\n", map { unpack 'H*', $_ } nfreeze($value), freeze($value);
